//! `diff`.

use crate::running::world_with;
use crate::support::{Outcome, write};

fn changed_lines(outcome: Outcome) -> Vec<String> {
    let is_change = |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---");
    outcome.exits(0).stdout.lines().filter(is_change).map(Into::into).collect()
}

#[test]
fn since_the_last_verdict_leaves_out_what_a_rebase_brought() {
    let world = world_with("task = [{ name = 'test', run = 'true' }]");
    world.pull(7).file("a", "one\n").push();
    world.jverify("diff 7 --since-last").exits(2).says("no verdict yet");
    world.jverify("run 7").exits(0);
    world.jverify("clean").exits(0);
    world.main().file("README.md", "moved on\n").push();
    assert_eq!(changed_lines(world.jverify("diff 7")), ["+one"]);

    world.pull(7).file("a", "one\ntwo\n").push();
    assert_eq!(changed_lines(world.jverify("diff 7")), ["+one", "+two"]);
    assert_eq!(changed_lines(world.jverify("diff 7 --since-last")), ["+two"]);
    world.jverify("run 7").exits(0);
    world.jverify("diff 7 --since-last").exits(0).prints("");
}

#[test]
fn the_operators_edits_apply_to_the_head() {
    let world = world_with("task = [{ name = 'test', run = 'echo >made-by-a-task' }]");
    world.jverify("run 7").exits(0);
    world.inside(7, "echo mine >>README.md; echo fresh >'new file'; rm src/new.c").exits(0);
    write(&world.path("edits.patch"), &world.jverify("diff 7 --edits").exits(0).stdout);
    world.jverify("shell 7 --merge -- true").exits(0);
    world.jverify("diff 7 --edits --merge").exits(0).prints("");
    world.git(&["apply", "../edits.patch"]);
    assert_eq!(world.git(&["status", "--short"]), "M README.md\n D src/new.c\n?? \"new file\"");
}
