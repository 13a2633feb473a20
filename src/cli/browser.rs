//! Opens a URL in the operator's browser.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// Does nothing where there is no browser. It never waits for one.
pub fn open(url: &str) {
    for mut command in commands(url) {
        // In a process group of its own, the Ctrl-C that quits the server does not close it.
        let started = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn();
        if let Ok(mut browser) = started {
            std::thread::spawn(move || browser.wait());
            return;
        }
    }
}

/// `$BROWSER` is a list of commands, in which `%s` stands for the URL. The URL is always one word.
fn commands(url: &str) -> Vec<Command> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let Some(browsers) = std::env::var("BROWSER").ok().filter(|browsers| !browsers.is_empty()) else {
        let has_desktop =
            cfg!(target_os = "macos") || ["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"].into_iter().any(is_set);
        return if has_desktop { open::commands(url) } else { Vec::new() };
    };
    let command = |browser: &str| {
        let words = if std::path::Path::new(browser).is_file() { vec![browser.into()] } else { shlex::split(browser)? };
        let (program, arguments) = words.split_first()?;
        let mut command = Command::new(program);
        command
            .args(arguments.iter().map(|word| word.replace("%s", url)))
            .args((!browser.contains("%s")).then_some(url));
        Some(command)
    };
    browsers.split(':').filter_map(command).collect()
}
