//! Go modules.

use super::project::{folder_of, version};
use super::{Entry, Part, Project, Tool};

pub(super) fn parts(project: &Project) -> Vec<Part> {
    let part = |manifest: &str| {
        let paths = &project.paths(folder_of(manifest), Tool::Go, &["go.*"]);
        let mut tasks = vec![
            Entry::build("go build ./...", paths),
            Entry::new("test", "go test ./...", paths, &["build"]),
            Entry::new("vet", "go vet ./...", paths, &["build"]),
        ];
        let is_formatted = "! gofmt -l . | grep -v ^vendor/";
        tasks.extend(
            project.ci_uses(&["gofmt"]).then(|| Entry::new("fmt", is_formatted, paths, &[]).fixed_by("go fmt ./...")),
        );
        // The `go` line only says how old a toolchain may be.
        let toolchain = project.text(manifest).lines().find_map(|line| version(line.strip_prefix("toolchain ")?));
        let image = format!("golang:{}", toolchain.or(project.pin(&[".go-version"], "golang")).unwrap_or("1".into()));
        Part::new("go", manifest, Tool::Go, image, tasks)
    };
    project.manifests("go.mod").into_iter().map(part).collect()
}
