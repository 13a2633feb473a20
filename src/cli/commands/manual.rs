use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use clap_complete::Shell;

use crate::base::Result;
use crate::cli::exit::Exit;

/// Print a shell's completions for jverify
#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

/// Print the man page, or write it and one for each command into a folder
#[derive(Args)]
pub struct Man {
    /// Such as ~/.local/share/man/man1
    folder: Option<PathBuf>,
}

impl Completions {
    pub fn execute(self, mut command: clap::Command) -> Exit {
        // The generator would panic at a reader that has left.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "jverify", &mut script);
        let _ = std::io::stdout().write_all(&script);
        Exit::SUCCESS
    }
}

impl Man {
    pub fn execute(self, command: clap::Command) -> Result<Exit> {
        match self.folder {
            Some(folder) => fs_err::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(command, folder))?,
            None => drop(clap_mangen::Man::new(command).render(&mut std::io::stdout())),
        }
        Ok(Exit::SUCCESS)
    }
}
