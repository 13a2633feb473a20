//! `init`, and what is generated from the program's own types.

use std::fs::read_to_string;

use crate::support::{DEBIAN, Outcome, World, write};

/// A C project with no recipe, which the operator's clone has.
fn world() -> World {
    let world = World::without_recipe();
    let makefile = "app: main.c\n\tcc -o app main.c\ntest: app\n\t./app\n";
    let container = format!("\u{feff}// Ours.\r\n{{ \"image\": \"{DEBIAN}\" }}");
    world
        .main()
        .file("Makefile", makefile)
        .file("main.c", "int main() { return 0; }")
        .file(".devcontainer.json", &container)
        .push();
    world.pull(1).file("main.c", "int main() { return 1; }").push();
    Outcome::of(world.program("git").args(["-C", "clone", "pull", "-q"])).exits(0);
    world
}

fn changes_in_the_clone(world: &World) -> String {
    Outcome::of(world.program("git").args(["-C", "clone", "status", "--porcelain", "--ignored"])).stdout
}

#[test]
fn it_writes_one_file_that_gives_a_verdict_and_never_overwrites() {
    let world = world();
    world.jverify("run 1").exits(2).says("`jverify init");
    std::fs::create_dir(world.path("clone/deep")).unwrap();
    Outcome::of(world.command(&["init"]).current_dir(world.path("clone/deep"))).exits(0).says("with build, test");
    assert_eq!(changes_in_the_clone(&world), "?? jackin.tasks.toml\n");
    world.jverify("run 1 --recipe jackin.tasks.toml").exits(1).says("passed   build").says("failed   test");

    write(&world.path("clone/jackin.tasks.toml"), "mine");
    world.jverify("init").exits(2).says("is there already");
    world.jverify("init --print").exits(0).says("run = \"make test\"");
    assert_eq!(read_to_string(world.path("clone/jackin.tasks.toml")).unwrap(), "mine");
    Outcome::of(world.command(&["init"]).current_dir(world.path("user"))).exits(2).says("not in a clone");
}

#[test]
fn a_private_recipe_joins_the_settings_as_they_are_and_leaves_the_clone_alone() {
    for own in ["", "[repo.'ORIGIN'] # ours\nwarm = false\n", "repo = { 'a/b' = { warm = false } }\n"] {
        let world = world();
        let settings =
            format!("# Mine.\nlogs = '1 GB'\n{}", own.replace("ORIGIN", world.path("origin.git").to_str().unwrap()));
        write(&world.path("user/dotfiles.toml"), &settings);
        std::fs::remove_file(world.path("settings.toml")).unwrap();
        std::os::unix::fs::symlink("user/dotfiles.toml", world.path("settings.toml")).unwrap();
        world.jverify("init --private").exits(0);
        world.jverify("tasks 1").exits(0).says("main.c");
        let written = read_to_string(world.path("user/dotfiles.toml")).unwrap();
        assert!(written.starts_with(settings.trim_end_matches([' ', '}', '\n'])), "{written}");
        world.jverify("init --private").exits(2).says("already give");
        std::fs::remove_dir_all(world.path("recipes")).unwrap();
        world.jverify("init --private").exits(0);
        assert_eq!(changes_in_the_clone(&world), "");
    }
}

#[test]
fn the_published_schema_is_the_programs_own() {
    let schema = World::without_recipe().jverify("init --schema").exits(0);
    assert_eq!(schema.json()["additionalProperties"], false);
    expect_test::expect_file!["../../docs/recipe.schema.json"].assert_eq(&schema.stdout);
}

#[test]
fn completions_and_man_pages_need_no_home() {
    let world = World::without_recipe();
    let script = world.jverify("completions bash").exits(0).stdout;
    let complete = "COMP_WORDS=(jverify queue --rev); COMP_CWORD=2; _jverify jverify --rev queue; echo $COMPREPLY";
    write(&world.path("try"), &format!("{script}\n{complete}"));
    Outcome::of(world.program("bash").arg("try")).prints("--review-requested\n");
    world.jverify("man").exits(0).says(".TH jverify 1");
    world.jverify("man ../pages").exits(0);
    assert!(world.path("pages/jverify-bot-serve.1").exists() && !world.path("home").exists());
}
