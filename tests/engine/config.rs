//! What a trusted pull request sees of the operator's config, and what the settings grant.

use std::fs;

use crate::support::{BUSYBOX, Outcome, World, recipe, write};

const SHOW: &str = "task = [{ name = 'show', run = 'find $JACKIN_CONFIG_DIR -type f | sort | xargs -r cat' }]";
const WITH_SECRETS: &str = "theme = 'dark'
[env]
FIRST = 'hush-first'
SECOND = 'hush-second'
POINTER = '$FROM_THE_HOST'
[roles.smith]
git = 'https://ada:hush-url@example.com/smith.git'
";

fn with_config(config: &str) -> World {
    let world = World::new(&recipe(BUSYBOX, SHOW));
    write(&world.path("user/.config/jackin/config.toml"), config);
    world.pull(1).push();
    world
}

#[test]
fn copy_is_the_default_and_blank_is_empty() {
    let world = with_config("theme = 'dark'\n");
    write(&world.path("user/.config/jackin/workspaces/shop.toml"), "name = 'shop'\n");
    write(&world.path("user/.jackin/instance"), "");
    let both = "theme = 'dark'\nname = 'shop'\n";

    world.jverify("run 1").exits(0).prints(both).says("copy");
    world.inside(1, "ls -A $JACKIN_HOME_DIR").exits(0).prints("");
    assert_eq!(world.jverify("run 1 --config blank --json").exits(0).json()["config"], "blank");
    world.inside(1, "ls -A $JACKIN_CONFIG_DIR").exits(0).prints("");
    world.jverify("run 1 --config copy").exits(0).prints(both);
}

#[test]
fn the_copy_comes_from_jackin_config_dir_where_that_is_set() {
    let world = with_config("from = 'the usual place'\n");
    write(&world.path("dotfiles/real.toml"), "from = 'elsewhere'\n");
    fs::create_dir(world.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink("../dotfiles/real.toml", world.path("elsewhere/config.toml")).unwrap();

    let mut run = world.command(&["run", "1"]);
    Outcome::of(run.env("JACKIN_CONFIG_DIR", world.path("elsewhere"))).exits(0).prints("from = 'elsewhere'\n");
}

#[test]
fn each_pull_request_has_a_copy_of_its_own() {
    let world = with_config("theme = 'dark'\n");
    world.pull(2).file("other", "").push();

    world.inside(1, "echo migrated >$JACKIN_CONFIG_DIR/config.toml").exits(0);
    world.jverify("run 2").exits(0).prints("theme = 'dark'\n");
}

#[test]
fn secrets_are_withheld_and_named_and_the_rest_is_kept() {
    let world = with_config(WITH_SECRETS);
    write(&world.path("user/.config/jackin/workspaces/shop.toml"), "[roles.smith.env]\nDEEP = 'hush-deep'\n");
    write(&world.path("user/.config/jackin/broken.toml"), "[env\nBROKEN = 'hush-broken'\n");

    let outcome = world.jverify("run 1").exits(0).never_says("hush");
    for kept in ["theme = 'dark'", "$FROM_THE_HOST", "https://example.com/smith.git"] {
        assert!(outcome.stdout.contains(kept), "no {kept} in {}", outcome.stdout);
    }
    assert!(outcome.stderr.contains("FIRST"), "{}", outcome.stderr);
}

#[test]
fn secrets_are_granted_by_name_or_all_and_can_be_taken_back() {
    let world = with_config(WITH_SECRETS);

    world.settings("secrets = ['FIRST']");
    world.jverify("run 1").exits(0).says("hush-first").never_says("hush-second").never_says("hush-url");
    world.settings("secrets = true");
    world.jverify("run 1").exits(0).prints(WITH_SECRETS);
    world.settings("");
    world.inside(1, "cat $JACKIN_CONFIG_DIR/config.toml").exits(0).never_says("hush");
    world.jverify("run 1").exits(0).never_says("hush");
}

#[test]
fn only_the_host_variables_that_the_settings_name_enter() {
    let world = World::new(&recipe(BUSYBOX, "env = { ASKED = '$OTHER' }\ntask = [{ name = 'env', run = 'env' }]"));
    world.pull(1).push();
    let environment = |arguments: &[&str]| {
        let mut command = world.command(arguments);
        command.env("GRANTED", "two words=one").env("OTHER", "host-only").env("NPM_TOKEN", "host-only");
        let outcome = Outcome::of(&mut command).exits(0).never_says("host-only").says("ASKED=$OTHER\n");
        let root = world.path("").display().to_string();
        assert!(!outcome.stdout.contains(&root), "{}", outcome.stdout);
        outcome.never_says("GIT_AUTHOR").never_says("DOCKER_HOST")
    };

    environment(&["run", "1"]).never_says("GRANTED");
    world.settings("env = ['GRANTED', 'UNSET']");
    environment(&["run", "1"]).says("GRANTED=two words=one\n").never_says("UNSET=");
    environment(&["shell", "1", "--", "env"]).says("GRANTED=two words=one\n");
    world.settings("");
    environment(&["run", "1"]).never_says("GRANTED");
}

#[test]
fn other_config_folders_are_copied_behind_their_variables() {
    let world = with_config("");
    let original = "[env]\nTOKEN = 'hush-tool'\n[look]\ncolour = 'red'\n";
    write(&world.path("user/.config/tool/tool.toml"), original);
    world.settings("config_dirs = { TOOL_CONFIG = '~/.config/tool' }");

    world.inside(1, "cd $TOOL_CONFIG; cat tool.toml; : >tool.toml").exits(0).says("colour = 'red'").never_says("hush");
    assert_eq!(fs::read_to_string(world.path("user/.config/tool/tool.toml")).unwrap(), original);
    world.jverify("run 1 --config blank").exits(0);
    world.inside(1, "ls -A \"$TOOL_CONFIG\"").exits(0).prints("");
}

#[test]
fn a_flag_beats_the_repositorys_settings_which_beat_the_global_ones() {
    let world = with_config(WITH_SECRETS);
    world.settings(&format!(
        "cache = 'fresh'\nrole = 'global'
         [repo.'acme/other']\nsecrets = true\nrole = 'other'
         [repo.'{}']\nsecrets = ['SECOND']\nrole = 'ours'",
        world.path("origin.git").display()
    ));

    let outcome = world.jverify("run 1 --json").exits(0).says("hush-second").never_says("hush-first");
    assert_eq!(outcome.json()["cache"], "fresh");
    world.inside(1, "echo $JVERIFY_ROLE").exits(0).prints("ours\n");
    assert_eq!(world.jverify("run 1 --role mine --cache shared --json").exits(0).json()["cache"], "shared");
    world.inside(1, "echo $JVERIFY_ROLE").exits(0).prints("mine\n");
}

#[test]
fn the_settings_are_found_in_the_users_config_folder() {
    let world = with_config("theme = 'dark'\n");
    write(&world.path("user/.config/jverify/config.toml"), "config = 'blank'");

    Outcome::of(world.command(&["run", "1"]).env_remove("JVERIFY_CONFIG")).exits(0).prints("").says("blank");
}
