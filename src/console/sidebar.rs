//! The list to pick from: jackin's instances, the repository's worktrees and open pull requests, and bundles.

use std::collections::HashMap;
use std::path::PathBuf;

use tokio_util::sync::DropGuard;

use super::app::Message;
use super::workers::{Worker, Workers};
use crate::base::Result;
use crate::bundle::{Repository, Slot};
use crate::github::Pull;
use crate::jackin::{Instance, Workspace};
use crate::sandbox::Engine;
use crate::verify::lookup;

#[derive(Clone)]
pub(super) enum Subject {
    Instance(Instance),
    Worktree(Repository, PathBuf),
    Pull(Repository, u64),
}

#[derive(Clone)]
pub(super) struct Entry {
    /// The same after a reload.
    pub key: String,
    pub label: String,
    pub note: String,
    pub subject: Subject,
}

#[derive(Clone, Default)]
pub(super) struct Section {
    pub title: String,
    pub entries: Vec<Entry>,
    /// Said in place of entries.
    pub remark: Option<String>,
}

/// What has been found out since the first frame.
pub(super) enum News {
    /// Whether each container that the engine knows is running.
    Containers(HashMap<String, bool>),
    Worktrees(Section),
    OpenPulls(Section),
    Bundles(Section),
}

#[derive(Default)]
pub(super) struct Sidebar {
    workspaces: Vec<Workspace>,
    containers: HashMap<String, bool>,
    /// Worktrees, open pull requests and bundles.
    others: [Option<Section>; 3],
    pub filter: String,
    /// Those that pass the filter.
    pub sections: Vec<Section>,
    /// The key of the entry that the operator moved to. Until then, the first is selected.
    chosen: Option<String>,
    lookups: Vec<DropGuard>,
}

impl Sidebar {
    /// Only this much is read before the first frame.
    pub fn read_workspaces(&mut self, workers: &Workers) {
        self.workspaces = workers.context().jackin.workspaces();
        self.rebuild();
    }

    pub fn look_up(&mut self, workers: &mut Workers, named: Option<String>) {
        self.lookups =
            vec![workers.look_up(async move |worker: &Worker| repository_sections(worker, named.as_deref()).await)];
        if self.workspaces.iter().any(|workspace| !workspace.instances.is_empty()) {
            self.lookups.push(workers.look_up(async |worker: &Worker| {
                // With no engine, jackin's own word stands.
                let Ok(engine) = Engine::connect(worker.context.home.root()).await else { return };
                let containers = engine.all_containers().await.unwrap_or_default();
                worker.send(Message::Sidebar(News::Containers(
                    containers.into_iter().map(|it| (it.name, it.running)).collect(),
                )));
            }));
        }
    }

    pub fn learn(&mut self, news: News) {
        match news {
            News::Containers(containers) => self.containers = containers,
            News::Worktrees(section) => self.others[0] = Some(section),
            News::OpenPulls(section) => self.others[1] = Some(section),
            News::Bundles(section) => self.others[2] = Some(section),
        }
        self.rebuild();
    }

    pub fn rebuild(&mut self) {
        let instance = |instance: &Instance| Entry {
            key: format!("instance {}", instance.container_base),
            label: instance.role_key.clone(),
            note: instance.state(self.containers.get(&instance.container_base).copied()),
            subject: Subject::Instance(instance.clone()),
        };
        let workspace = |workspace: &Workspace| Section {
            title: workspace.name.clone(),
            entries: workspace.instances.iter().map(instance).collect(),
            remark: workspace.instances.is_empty().then(|| "no instances".into()),
        };
        self.sections = self.workspaces.iter().map(workspace).chain(self.others.iter().flatten().cloned()).collect();
        let filter = self.filter.to_lowercase();
        for Section { title, entries, .. } in &mut self.sections {
            entries.retain(|entry| {
                let name = if let Subject::Instance(instance) = &entry.subject {
                    instance.container_base.as_str()
                } else {
                    ""
                };
                let text = format!("{title} {} {} {name}", entry.label, entry.note).to_lowercase();
                filter.split_whitespace().all(|word| text.contains(word))
            });
        }
        self.sections.retain(|section| !section.entries.is_empty() || filter.is_empty() && section.remark.is_some());
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.sections.iter().flat_map(|section| &section.entries)
    }

    fn position(&self) -> usize {
        self.entries().position(|entry| Some(&entry.key) == self.chosen.as_ref()).unwrap_or(0)
    }

    pub fn selected(&self) -> Option<&Entry> {
        self.entries().nth(self.position())
    }

    pub fn select(&mut self, by: isize) {
        let wanted = self.position().saturating_add_signed(by);
        self.chosen = self.entries().take(wanted.saturating_add(1)).last().map(|entry| entry.key.clone());
    }
}

async fn repository_sections(worker: &Worker, named: Option<&str>) {
    let (context, send) = (&worker.context, |news| worker.send(Message::Sidebar(news)));
    let found = context.find_repository(named).await;
    let (repository, remark) = (found.clone().ok().flatten(), found.err().map(|error| error.message));
    let clone = context.operator_clone().await.ok().flatten();
    let clone = clone.filter(|clone| {
        clone.base_remote().map(|it| it.identity).as_ref() == repository.as_ref().map(|it| &it.mirror.remote().identity)
    });
    let worktrees = repository.iter().zip(&clone).flat_map(|(repository, clone)| {
        clone.worktrees().into_iter().map(|folder| Entry {
            key: format!("worktree {}", folder.display()),
            label: folder.file_name().unwrap_or_default().to_string_lossy().into(),
            note: String::new(),
            subject: Subject::Worktree(repository.clone(), folder),
        })
    });
    send(News::Worktrees(Section { title: "Worktrees".into(), entries: worktrees.collect(), remark }));
    let entries = bundles(worker, repository.as_ref()).unwrap_or_default();
    send(News::Bundles(Section { title: "Bundles".into(), entries, remark: None }));

    let Some(repository) = repository else { return };
    let entry = |pull: Pull| Entry {
        key: format!("open {}", pull.number),
        label: format!("#{} {}", pull.number, pull.title),
        note: Some(pull.state.to_string()).filter(|state| state != "open").unwrap_or_default(),
        subject: Subject::Pull(repository.clone(), pull.number),
    };
    let (entries, remark) = match lookup::open_pulls(&repository, &Default::default()).await {
        None => return,
        Some(Ok(pulls)) => (pulls.into_iter().map(entry).collect(), "none".into()),
        Some(Err(trouble)) => (Vec::new(), trouble.to_string()),
    };
    send(News::OpenPulls(Section {
        title: "Open pull requests".into(),
        remark: Vec::is_empty(&entries).then_some(remark),
        entries,
    }));
}

/// Those of every repository. `current` knows how to reach its remote, which a stored one may not.
fn bundles(worker: &Worker, current: Option<&Repository>) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for stored in worker.context.home.repositories()? {
        let own = current.filter(|current| current.key == stored.key);
        let repository = own.unwrap_or(&stored);
        for bundle in repository.bundles()? {
            let Slot::Pull(number) = bundle.slot else { continue };
            let subject = bundle.metadata()?.map(|metadata| metadata.revision.summary.subject).unwrap_or_default();
            let title = repository.details(number).map_or(subject, |details| details.pull.title);
            let name = if own.is_some() {
                String::new()
            } else {
                repository.name().rsplit('/').next().unwrap_or_default().into()
            };
            entries.push(Entry {
                key: format!("bundle {}", bundle.dir.display()),
                label: format!("{name}#{number} {title}"),
                note: bundle.history(None)?.last_run.map(|run| run.verdict.to_string()).unwrap_or_default(),
                subject: Subject::Pull(repository.clone(), number),
            });
        }
    }
    Ok(entries)
}
