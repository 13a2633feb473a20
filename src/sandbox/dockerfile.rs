//! Which files of its context a Dockerfile reads, so that a change to any other rebuilds nothing.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

pub struct Sources(Option<Vec<String>>);

impl Sources {
    pub fn of(dockerfile: &str) -> Self {
        Self(listed(dockerfile))
    }

    /// A test for the context's files. Where the Dockerfile does not say plainly, every file passes it.
    pub fn matcher(&self) -> impl Fn(&Path) -> bool + use<> {
        let globs = self.0.as_deref().and_then(glob_set);
        move |file| globs.as_ref().is_none_or(|globs| file.ancestors().any(|path| globs.is_match(path)))
    }

    /// Whether each source that the Dockerfile names is among `files`.
    pub fn are_among(&self, files: &[&Path]) -> bool {
        self.0.iter().flatten().all(|source| {
            let matches = Self(Some(vec![source.clone()])).matcher();
            files.iter().any(|file| matches(file))
        })
    }
}

fn glob_set(sources: &[String]) -> Option<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for source in sources {
        set.add(GlobBuilder::new(source).literal_separator(true).build().ok()?);
    }
    set.build().ok()
}

fn listed(dockerfile: &str) -> Option<Vec<String>> {
    let lines = dockerfile.lines().map(str::trim).filter(|line| !line.starts_with('#') && !line.is_empty());
    let joined = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    let mut sources = Vec::new();
    for instruction in joined.lines() {
        let mut words = instruction.split_whitespace();
        let keyword = words.next()?.to_uppercase();
        let (flags, operands): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with("--"));
        let binds_context = |flag: &&str| {
            flag.starts_with("--mount")
                && !["type=cache", "type=tmpfs", "from="].iter().any(|other| flag.contains(other))
        };
        match keyword.as_str() {
            "RUN" if flags.iter().any(binds_context) => return None,
            "COPY" | "ADD" if !flags.iter().any(|flag| flag.starts_with("--from")) => {
                let mut operands: Vec<String> = match operands.first()?.starts_with('[') {
                    true => serde_json::from_str(&instruction[instruction.find('[')?..]).ok()?,
                    false => operands.into_iter().map(Into::into).collect(),
                };
                operands.pop();
                for operand in operands.iter().filter(|operand| !operand.contains("://") && !operand.starts_with("<<"))
                {
                    let parts: Vec<_> = operand.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
                    if parts.is_empty() || parts.contains(&"..") || operand.contains(['$', '"', '\'', '`', '{']) {
                        return None;
                    }
                    sources.push(parts.join("/"));
                }
            }
            _ => {}
        }
    }
    Some(sources)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_what_is_copied() {
        let dockerfile = "FROM a\ncopy --chmod=755 ./a.sh \\\n # why\n  b/ /x/\nADD [\"c d\", \"/y\"]\nCOPY --from=b /z /z\nRUN true";
        assert_eq!(listed(dockerfile).unwrap(), ["a.sh", "b", "c d"]);
        let matches = Sources::of(dockerfile).matcher();
        assert!(matches(Path::new("b/deep/file")) && !matches(Path::new("b2")));
    }

    #[test]
    fn takes_everything_when_in_doubt() {
        for line in
            ["COPY . /src", "COPY $FILE /", "RUN --mount=type=bind,target=/src make", "RUN --mount=target=/src make"]
        {
            assert!(Sources::of(line).matcher()(Path::new("any/file")), "{line}");
        }
    }
}
