//! A build that starts warm must come to the verdict of one that starts cold, on real cargo and make.

use std::collections::BTreeMap;

use crate::support::{BUSYBOX, DEBIAN, RUST, World, recipe};

const MANIFEST: &str = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n";
const MAKEFILE: &str = "OBJECTS = $(patsubst %.c,build/%.o,$(wildcard *.c))
build/shop: $(OBJECTS) ; @$(CC) -o $@ build/*.o
build/%.o: %.c ; @mkdir -p build; echo compiling $< >&2; $(CC) $(CFLAGS) -c -o $@ $<
";

fn cargo_world(files: &[(&str, &str)]) -> World {
    let tasks =
        "task = [{ name = 'build', run = 'cargo build --offline', build = true }, { name = 'smoke', run = 'shop' }]";
    let base = [("Cargo.toml", MANIFEST), (".gitignore", "target\nCargo.lock\n")];
    warmed(&recipe(RUST, tasks), &[&base, files].concat())
}

fn make_world(files: &[(&str, &str)]) -> World {
    let tasks = "bin = ['build']\ncache = ['build']
        task = [{ name = 'build', run = 'make -s', build = true }, { name = 'smoke', run = 'shop' }]";
    warmed(&recipe(DEBIAN, tasks), &[&[("Makefile", MAKEFILE)], files].concat())
}

fn warmed(recipe: &str, files: &[(&str, &str)]) -> World {
    let world = World::new(recipe);
    files.iter().fold(world.main(), |change, (path, text)| change.file(path, text)).push();
    world.jverify("warm").exits(0);
    world
}

#[test]
fn a_readme_compiles_nothing_and_an_older_commit_is_still_rebuilt() {
    let world = cargo_world(&[("src/main.rs", "fn main() { println!(\"base\") }")]);
    world.pull(1).file("README.md", "new").push();
    world.jverify("run 1 smoke").exits(0).prints("base\n").never_says("Compiling");

    // One is checked out, and one is committed, before the next base is built.
    for number in [2, 3] {
        world.pull(number).file("src/main.rs", "fn main() { oops }").push();
    }
    world.jverify("refresh 2").exits(0);
    world.main().file("src/main.rs", "fn main() { println!(\"later\") }").push();
    world.jverify("warm").exits(0);
    world.jverify("run 2 smoke").exits(1).prints("").says("oops");
    world.jverify("run 3 smoke").exits(1).prints("").says("oops");
}

#[test]
fn a_build_script_starts_from_an_empty_folder_and_sees_the_new_commit() {
    let script = |write: &str| {
        format!(
            "fn main() {{ {write}
                let head = std::process::Command::new(\"git\").args([\"rev-parse\", \"HEAD\"]).output().unwrap().stdout;
                println!(\"cargo:rustc-env=HEAD={{}}cargo:rerun-if-changed=build.rs\", String::from_utf8(head).unwrap()) }}"
        )
    };
    let write = "std::fs::write(std::env::var(\"OUT_DIR\").unwrap() + \"/made.rs\", \"\").unwrap();";
    let main = "include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\")); fn main() { print!(env!(\"HEAD\")) }";
    let world = cargo_world(&[("build.rs", &script(write)), ("src/main.rs", main)]);

    let head = world.pull(1).file("README.md", "new").push();
    world.jverify("run 1 smoke").exits(0).prints(&head).says("from the warm base");
    world.pull(2).file("build.rs", &script("")).push();
    world.jverify("run 2 smoke").exits(1).says("made.rs");
}

#[test]
fn cargo_sees_a_relinked_file_and_a_second_file_for_one_module() {
    let world = cargo_world(&[("src/main.rs", "mod a; fn main() {}"), ("src/a.rs", ""), ("good", ""), ("bad", "oops")]);
    world.pull(1).file("src/a/mod.rs", "").push();
    world.jverify("run 1 build").exits(1).says("found at both");

    world.pull(2).script("ln -sf ../good src/a.rs").push();
    world.jverify("run 2 build").exits(0);
    world.pull(2).script("ln -sf ../bad src/a.rs").push();
    world.jverify("run 2 build").exits(1).says("oops");
}

#[test]
fn make_keeps_its_objects_until_a_source_is_deleted_or_a_build_file_changes() {
    let main = "int part(void); int main(void) { return part(); }";
    let world = make_world(&[("main.c", main), ("part.c", "int part(void) { return 0; }")]);
    world.pull(1).file("part.c", "int part(void) { return 1 - 1; }").push();
    world.jverify("run 1").exits(0).says("compiling part.c").never_says("compiling main.c");

    world.pull(2).script("rm part.c").push();
    world.jverify("run 2").exits(1).says("dropped the cache in build, since part.c was deleted");
    world.pull(3).file("Makefile", &format!("CFLAGS = --no-such-flag\n{MAKEFILE}")).push();
    world.jverify("run 3").exits(1).says("since Makefile changed");
}

#[test]
fn go_runs_its_tests_anew_unless_the_recipe_says_otherwise() {
    let task = |name: &str, env: &str| format!("{{ name = '{name}', run = 'echo $GOFLAGS', env = {{ {env} }} }}");
    let tasks = [task("a", ""), task("b", "GOFLAGS = '-mod=vendor'"), task("c", "GOFLAGS = '-count=3'")];
    let world = World::new(&recipe(BUSYBOX, &format!("task = [{}]", tasks.join(","))));
    world.pull(1).push();
    world.jverify("run 1").exits(0).prints("-count=1\n-mod=vendor -count=1\n-count=3\n");
}

type Files = BTreeMap<String, String>;

/// A language's way to write one part, and a main program that prints some parts.
struct Language {
    world: fn(&[(&str, &str)]) -> World,
    part: fn(usize) -> String,
    source: fn(usize, &str) -> String,
    main: fn(&[usize]) -> (String, String),
}

/// Walks through random edits, deletions, renames and reverts. Some heads get a new bundle and some a move.
fn shared_agrees_with_fresh(language: &Language, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let parts = (0..3).map(|part| ((language.part)(part), (language.source)(part, "0")));
    let mut history: Vec<Files> = vec![parts.chain([(language.main)(&[0, 1, 2])]).collect()];
    let world =
        (language.world)(&history[0].iter().map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>());
    let (mut verdicts, mut number) = (Vec::new(), 1);
    for step in 0..10 {
        let mut files = history[history.len() - 1].clone();
        let (part, other) = (random.usize(..3), random.usize(..4));
        match (step + random.usize(..2)) % 6 {
            0 => drop(files.insert((language.part)(part), (language.source)(part, &step.to_string()))),
            1 => drop(files.remove(&(language.part)(part))),
            2 => files = history[random.usize(..history.len().min(2))].clone(),
            3 => {
                let moved = files.remove(&(language.part)(part));
                files.extend(moved.map(|text| ((language.part)(other), text)));
            }
            4 => drop(files.insert((language.part)(part), (language.source)(part, "oops"))),
            _ => {
                files = history[0].clone();
                files.extend([(language.main)(&[part])]);
            }
        }
        number += u32::from(random.bool());
        let cleared = history[0].keys().fold(world.pull(number), |change, path| change.script(&format!("rm {path}")));
        let head = files.iter().fold(cleared, |change, (path, text)| change.file(path, text)).push();
        world.git(&["push", "--quiet", "origin", &format!("+{head}:refs/pull/99/head")]);

        let fresh = world.start("run 99 --cache fresh");
        let (shared, fresh) = (world.jverify(&format!("run {number}")), fresh.finish());
        assert_eq!(
            (shared.code, &shared.stdout),
            (fresh.code, &fresh.stdout),
            "step {step}: {files:#?}\n{}",
            shared.stderr
        );
        verdicts.extend(fresh.code);
        history.push(files);
    }
    assert!(verdicts.contains(&0) && verdicts.contains(&1) && verdicts.iter().all(|code| *code < 2), "{verdicts:?}");
}

#[test]
fn random_changes_to_a_cargo_project_get_the_cold_verdict() {
    let main = |parts: &[usize]| {
        let each = |line: fn(&usize) -> String| parts.iter().map(line).collect::<String>();
        let calls = each(|part| format!("println!(\"{{}}\", p{part}::value());"));
        ("src/main.rs".into(), format!("{} fn main() {{ {calls} }}", each(|part| format!("mod p{part};"))))
    };
    let source = |part, value: &str| format!("pub fn value() -> i32 {{ {part}00 + {value} }}");
    shared_agrees_with_fresh(
        &Language { world: cargo_world, part: |part| format!("src/p{part}.rs"), source, main },
        480,
    );
}

#[test]
fn random_changes_to_a_make_project_get_the_cold_verdict() {
    let main = |parts: &[usize]| {
        let calls: String =
            parts.iter().map(|part| format!("int p{part}(void); printf(\"%d\\n\", p{part}());")).collect();
        ("main.c".into(), format!("#include <stdio.h>\nint main(void) {{ {calls} }}"))
    };
    let source = |part, value: &str| format!("int p{part}(void) {{ return {part}00 + {value}; }}");
    shared_agrees_with_fresh(&Language { world: make_world, part: |part| format!("p{part}.c"), source, main }, 481);
}
