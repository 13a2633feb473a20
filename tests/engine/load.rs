//! Many bundles, and many commands, at once.

use crate::support::{BUSYBOX, World, docker, recipe};

#[test]
fn eight_first_runs_race_on_one_mirror_and_fifty_bundles_are_up_at_once() {
    let world =
        World::new(&recipe(BUSYBOX, "[[task]]\nname = 'own'\nrun = 'cat number; [ $((JVERIFY_PR % 5)) != 0 ]'"));
    // Every tenth is from a fork, and so is fenced.
    let pulls =
        "for n in $(seq 50); do echo $n >number; git add .; git commit -qm $n; git update-ref refs/pull/$n/head HEAD
        [ $((n % 10)) = 1 ] || git branch pr-$n; git reset -q --hard origin/main; done
        git push -q origin 'refs/pull/*:refs/pull/*' 'refs/heads/pr-*:refs/heads/pr-*'";
    world.main().script(pulls);
    for numbers in (1..=50).collect::<Vec<u32>>().chunks(8) {
        let runs: Vec<_> = numbers.iter().map(|number| world.start(&format!("run {number}"))).collect();
        for (number, run) in numbers.iter().zip(runs) {
            run.finish().exits((number % 5 == 0).into()).prints(&format!("{number}\n")).never_says("warning");
        }
    }
    let networks = if docker(&["version"]).contains("Podman") { 50 } else { 1 };
    assert_eq!((world.labelled("container").len(), world.labelled("network").len()), (50, networks));
    world.leaves_nothing();
}
