//! The one place in which the environment of tasks, servers and shells is built.

use std::collections::BTreeMap;

use super::layout::{CONFIG, HOME, STATE, WORKSPACE};
use super::{Bundle, ConfigSources, Revision, config_copy, programs, tool_homes};
use crate::recipe::{Recipe, Task};
use crate::sandbox::{Image, private_engine};
use crate::settings::Choices;

const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct Environment<'a> {
    pub bundle: &'a Bundle,
    pub revision: &'a Revision,
    pub choices: &'a Choices,
    pub recipe: &'a Recipe,
    pub image: &'a Image,
    pub config: &'a ConfigSources,
    pub has_private_engine: bool,
    /// The host variables that the operator granted.
    pub granted: &'a [(String, String)],
    /// The variables that describe the terminal, where there is one.
    pub terminal: &'a [(String, String)],
}

impl Environment<'_> {
    /// `NAME=value` for all that is set beyond the image's own. A shell has no `task`.
    pub fn for_task(&self, task: Option<&Task>) -> Vec<String> {
        let mut variables = BTreeMap::new();
        let mut set = |name: &str, value: &str| drop(variables.insert(name.to_owned(), value.to_owned()));
        let of_image = |name: &str| self.image.env.get(name).map(String::as_str);

        set("LANG", of_image("LANG").unwrap_or("C.UTF-8"));
        let tool_homes = tool_homes::of(self.image);
        for home in &tool_homes {
            set(home.variable, &home.folder);
            if home.variable == "RUSTUP_HOME" {
                // A component of the image's own toolchain is unpacked here, and moved to another file system.
                set("RUSTUP_PERMIT_COPY_RENAME", "1");
            }
        }
        self.terminal.iter().for_each(|(name, value)| set(name, value));
        let written = self.recipe.env.iter().chain(task.iter().flat_map(|task| task.env.iter()));
        written.for_each(|(name, value)| set(name, value));
        self.granted.iter().for_each(|(name, value)| set(name, value));

        for (variable, _) in &self.config.folders {
            set(variable, &format!("{CONFIG}/{}", config_copy::folder_name(variable)));
        }
        if self.has_private_engine {
            set("DOCKER_HOST", private_engine::ADDRESS);
        }
        set("HOME", HOME);
        set("JACKIN_HOME_DIR", STATE);
        set("JVERIFY_PR", &self.bundle.slot.number().map(|number| number.to_string()).unwrap_or_default());
        set("JVERIFY_HEAD", &self.revision.head);
        set("JVERIFY_BASE", self.revision.fork_point.as_ref().unwrap_or(&self.revision.base_tip));
        set("JVERIFY_ROLE", self.choices.role.as_deref().unwrap_or_default());
        set("JVERIFY_ROLE_BRANCH", self.choices.role_branch.as_deref().unwrap_or_default());

        let mut path: Vec<_> =
            self.recipe.bin.iter().chain(&self.recipe.path).map(|folder| folder.under(WORKSPACE)).collect();
        if self.choices.role.is_some() {
            path.insert(0, self.bundle.control_file(programs::ROLE_FOLDER).1);
        }
        // A build may well need the image's copy of the very program that it builds.
        path.extend(self.bundle.unbuilt_programs().filter(|_| task.is_none_or(|task| !task.build && !task.once)));
        let installs = tool_homes.iter().filter(|home| matches!(home.variable, "CARGO_HOME" | "GOPATH"));
        path.extend(installs.map(|home| format!("{}/bin", home.folder)));
        path.push(of_image("PATH").unwrap_or(USUAL_PATH).into());
        set("PATH", &path.join(":"));

        // Go would replay a test's result, blind to the files that its subprocesses read.
        let go_flags =
            variables.entry("GOFLAGS".into()).or_insert_with(|| of_image("GOFLAGS").unwrap_or_default().into());
        if !go_flags.contains("-count") {
            *go_flags = format!("{go_flags} -count=1").trim_start().into();
        }
        variables.into_iter().map(|(name, value)| format!("{name}={value}")).collect()
    }
}
