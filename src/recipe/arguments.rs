//! Makes a task's script take the operator's arguments, or says why it cannot.

/// What a reading of a shell script found.
#[derive(Default)]
struct Reading {
    /// It mentions `$@` or `$*`, or shifts.
    takes_all: bool,
    /// The highest `$N` that it mentions.
    highest: usize,
    has_here_document: bool,
    /// Where its last word ends, before any comments and blank lines.
    end: usize,
    /// Where its last command begins.
    last_command: usize,
}

pub(super) fn script_taking(script: &str, count: usize) -> Result<String, String> {
    let reading = read(script);
    if reading.takes_all || reading.highest >= count {
        return Ok(script.into());
    }
    if reading.highest > 0 {
        return Err(format!("it uses only the first {} of {count}", reading.highest));
    }
    let last = script.get(reading.last_command..reading.end).unwrap_or_default();
    let mut words = last.split_whitespace().skip_while(|word| word.contains('='));
    let ignores = ["fi", "done", "esac", "}", "exit", "wait"];
    if reading.has_here_document || words.next().is_none_or(|program| ignores.contains(&program)) {
        return Err("its script does not end in a command that takes them".into());
    }
    Ok(format!("{} \"$@\"{}", &script[..reading.end], &script[reading.end..]))
}

fn read(script: &str) -> Reading {
    let bytes = script.as_bytes();
    let mut reading = Reading::default();
    let (mut at, mut in_double_quotes, mut substitutions, mut command_starts) = (0, false, 0usize, true);
    let skip_to =
        |from: usize, byte: u8| bytes[from..].iter().position(|b| *b == byte).map_or(bytes.len(), |n| from + n);
    while let Some(&byte) = bytes.get(at) {
        let (start, before) = (at, at.checked_sub(1).map(|at| bytes[at]));
        at += 1;
        match byte {
            b'\\' => at += 1,
            b'"' => in_double_quotes = !in_double_quotes,
            b'$' => reading.note_parameter(&script[at..]),
            _ if in_double_quotes => {}
            b'\'' => at = skip_to(at, b'\'') + 1,
            b'#' if before.is_none_or(|before| b" \t\n;".contains(&before)) => {
                at = skip_to(at, b'\n');
                continue;
            }
            b' ' | b'\t' => continue,
            b'\n' | b';' => {
                command_starts |= substitutions == 0;
                continue;
            }
            b'(' if before == Some(b'$') || substitutions > 0 => substitutions += 1,
            b')' if substitutions > 0 => substitutions -= 1,
            b'<' if before == Some(b'<') && substitutions == 0 => reading.has_here_document = true,
            b'&' | b'|' | b')' if substitutions == 0 && !matches!(before, Some(b'>' | b'<')) => {
                (reading.last_command, reading.end, command_starts) = (at, at, true);
                continue;
            }
            _ => {}
        }
        if std::mem::take(&mut command_starts) {
            reading.last_command = start;
            reading.takes_all |= script[start..].split([' ', ';', '\n']).next() == Some("shift");
        }
        reading.end = at.min(bytes.len());
    }
    reading
}

impl Reading {
    /// `rest` follows a `$`.
    fn note_parameter(&mut self, rest: &str) {
        let (name, most_digits) = rest.strip_prefix('{').map_or((rest, 1), |braced| (braced, 4));
        self.takes_all |= name.starts_with(['@', '*']);
        let digits = name.bytes().take(most_digits).take_while(u8::is_ascii_digit).count();
        self.highest = self.highest.max(name[..digits].parse().unwrap_or(0));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn arguments_follow_the_last_word() {
        for (script, expected) in [
            ("cargo test", "cargo test \"$@\""),
            ("cd a\ncargo test\n\n", "cd a\ncargo test \"$@\"\n\n"),
            ("cargo test # all of $@\n# done\n", "cargo test \"$@\" # all of $@\n# done\n"),
            ("awk '{print $1}'", "awk '{print $1}' \"$@\""),
            ("echo \"a # b\" \\$@;", "echo \"a # b\" \\$@ \"$@\";"),
            ("make -j$(nproc; true) 2>&1", "make -j$(nproc; true) 2>&1 \"$@\""),
            ("a && A=1 echo done é", "a && A=1 echo done é \"$@\""),
        ] {
            assert_eq!(script_taking(script, 2).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn a_script_that_places_them_itself_is_left_alone() {
        for script in ["a \"$@\" b", "a ${@}", "a $*; b", "a \"it's $1\" ${2}", "while a $1; do\n shift\ndone"] {
            assert_eq!(script_taking(script, 2).as_deref(), Ok(script));
        }
    }

    #[test]
    fn a_script_that_would_lose_them_is_refused() {
        for script in ["a $1", "if a; then b; fi", "(a)", "{ a; }", "a &", "cat <<E\nx\nE", "# a", "a; exit 0", "A=1"] {
            assert!(script_taking(script, 2).is_err(), "{script}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_the_arguments_are_ever_added(script in r#"[a é$1{}()'"\\#;&|<\n]{0,16}"#) {
            if let Ok(taking) = script_taking(&script, 1) {
                prop_assert_eq!(taking.replace(" \"$@\"", ""), script);
            }
        }
    }
}
