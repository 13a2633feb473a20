//! The companion role.

use crate::support::{BUSYBOX, DEBIAN, World, recipe, write};

const TASKS: &str = r#"task = [
    { name = 'cli', run = 'mkdir -p target/debug; cp jackin target/debug', build = true },
    { name = 'smoke', run = './script' },
]"#;

fn world(image: &str) -> World {
    let world = World::new(&recipe(image, TASKS));
    world
        .pull(1)
        .file("jackin", "#!/bin/sh\nprintf '[%s]' \"$@\"; echo")
        .file("script", "#!/bin/sh\njackin load other")
        .push();
    world
}

#[test]
fn every_load_gets_the_role_and_branch_and_nothing_else_changes() {
    for image in [BUSYBOX, DEBIAN] {
        let world = world(image);
        world.jverify("run 1 smoke").exits(0).prints("[load][other]\n");
        world
            .jverify("run 1 smoke --role acme/smith --role-branch next")
            .exits(0)
            .prints("[load][acme/smith][--role-branch][next]\n");
        let cases = [
            ("load", "[load][acme/smith][--role-branch][next]"),
            (
                "--debug load --mount 'a b' old . --role-branch=x --force",
                "[--debug][load][--mount][a b][acme/smith][.][--force][--role-branch][next]",
            ),
            ("load --role-branch x --agent load old", "[load][--agent][load][acme/smith][--role-branch][next]"),
            ("load -- old here", "[load][--role-branch][next][--][acme/smith][here]"),
            ("eject load '' --role-branch x", "[eject][load][][--role-branch][x]"),
            ("console", "[console]"),
        ];
        let script: String = cases.iter().map(|(words, _)| format!("jackin {words}\n")).collect();
        let expected: String = cases.iter().map(|(_, seen)| format!("{seen}\n")).collect();
        world.inside(1, &script).exits(0).prints(&expected).says("a branch cannot be pinned there");

        world.jverify("run 1 smoke --role scout").exits(0).prints("[load][scout]\n");
        world.jverify("run 1 smoke --role=").exits(0).prints("[load][other]\n");
    }
}

#[test]
fn the_config_copy_suggests_the_role_and_the_original_does_not_change() {
    let (world, original) =
        (world(BUSYBOX), "default_role = \"old\"\nallowed_roles = [\"old\"]\n[[mounts]]\nsrc = \"/a\"\n");
    let file = world.path("user/.config/jackin/workspaces/shop.toml");
    write(&file, original);
    world.jverify("build 1").exits(0);
    world.jverify("build 1 --role smith").exits(0);
    let copy: toml::Table =
        world.inside(1, "cat $JACKIN_CONFIG_DIR/workspaces/shop.toml").exits(0).stdout.parse().unwrap();
    assert_eq!(
        [&copy["default_role"], &copy["last_role"], &copy["allowed_roles"][1]].map(toml::Value::as_str),
        [Some("smith"); 3]
    );
    assert_eq!(std::fs::read_to_string(file).unwrap(), original);
}

#[test]
fn a_branch_needs_a_role_and_a_role_needs_the_program() {
    let world = world(BUSYBOX);
    world.jverify("build 1 --role-branch next").exits(2).says("name it with --role");
    world.jverify("shell 1 --role smith -- jackin load").exits(127).says("has not been built");
}
