use proptest::prelude::*;

use super::*;

fn read(output: &[u8], piece: usize) -> Vec<Finding> {
    let mut reader = Reader::default();
    output.chunks(piece).for_each(|bytes| reader.feed(0, bytes));
    reader.finish().0
}

/// Tools that the engine's tests have no copy of, and forms that they don't provoke.
const SAMPLES: [(&str, &[&str]); 15] = [
    ("    test a ... FAILED\n\n    thread 'a' (1) panicked at src/a.rs:7:5:\n    boom\n", &["Test src/a.rs:7 a boom"]),
    ("test src/a.rs - one (line 9) ... FAILED\n", &["Test src/a.rs:9 src/a.rs - one it failed"]),
    (
        "    ok_test.go:1: a log\n--- FAIL: TestA (0s)\n    --- FAIL: TestA/x (0s)\n        a_test.go:5: got 3\n",
        &["Test a_test.go:5 TestA/x got 3"],
    ),
    (
        "_ T.test_b[0] _\nt.py:9: \n_ _ _ _\nE   KeyError: 1\n\nshop.py:4: KeyError\n--- Captured stdout call ---\nx.py:1: noise\n",
        &["Test shop.py:4 T.test_b[0] KeyError: 1"],
    ),
    (
        "__ ERROR collecting t.py __\nImportError while importing test module 't.py'.\nt.py:1: in <module>\nE   ImportError: no\n",
        &["Error t.py:1 ERROR collecting t.py ImportError: no"],
    ),
    (
        "unformatted: File would be reformatted\n --> a.py:3:1\n",
        &["Format a.py:3 unformatted File would be reformatted"],
    ),
    ("src/a.ts(3,7): error TS2322: Type 'a' is wrong.", &["Error src/a.ts:3 TS2322 Type 'a' is wrong."]),
    (
        "\x1b[96msrc/a.ts\x1b[0m:3:7 - \x1b[91merror\x1b[0m TS1005: ';' expected.\r",
        &["Error src/a.ts:3 TS1005 ';' expected."],
    ),
    ("# shop\n./main.go:9:2: undefined: total\n", &["Error ./main.go:9  undefined: total"]),
    ("--- FAIL: TestSum (0.00s)\n    sum_test.go:12: got 3\nFAIL", &["Test sum_test.go:12 TestSum got 3"]),
    ("a.py:1:8: F401 [*] `os` imported but unused\nFound 1 error.", &["Lint a.py:1 F401 `os` imported but unused"]),
    ("F401 [*] `os` unused\n --> a.py:1:8\n  |\nhelp: Remove it\n", &["Lint a.py:1 F401 `os` unused"]),
    ("a.c:4:1: warning: unused\na.c:2:1: note: here\n12:30:01 done: a.b:1\n", &["Warning a.c:4  unused"]),
    (
        "thread 'ok' panicked at src/a.rs:1:1:\nwanted\n\ntest bad ... FAILED\nthread 'bad' (7) panicked at src/a.rs:9:5:\nboom\n",
        &["Test src/a.rs:9 bad boom"],
    ),
    (
        "50%\r100%\rDiff in /workspace/a.rs:4:\n one\n \n-x\n+y\n",
        &["Format /workspace/a.rs:6  rustfmt would change this"],
    ),
];

#[test]
fn reads_each_tools_form() {
    for (output, expected) in SAMPLES {
        let line = |it: Finding| {
            format!("{:?} {} {} {}", it.kind, it.place().unwrap(), it.rule.or(it.test).unwrap_or_default(), it.message)
        };
        assert_eq!(read(output.as_bytes(), 4096).into_iter().map(line).collect::<Vec<_>>(), expected, "{output}");
    }
}

#[test]
fn endless_lines_and_endless_findings_take_bounded_memory() {
    let mut reader = Reader::default();
    (0..2_000).for_each(|_| reader.feed(0, b"a.c:1:1: error: no\n"));
    (0..100).for_each(|_| reader.feed(0, &[b'x'; 10_000]));
    assert_eq!(
        (reader.findings.len(), reader.partial[0].len(), reader.last_lines.len()),
        (MOST_FINDINGS, LONGEST_LINE, EXCERPT_LINES)
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn how_the_output_is_cut_up_changes_nothing(
        parts in prop::collection::vec((0..SAMPLES.len(), 0..60usize, prop::collection::vec(any::<u8>(), 0..6)), 0..6),
        piece in 1..40usize,
    ) {
        let damaged = |(sample, cut, junk): &(usize, usize, Vec<u8>)| [SAMPLES[*sample].0.as_bytes().get(*cut..).unwrap_or_default(), junk, b"\n"].concat();
        let output: Vec<u8> = parts.iter().flat_map(damaged).collect();
        prop_assert_eq!(read(&output, piece), read(&output, usize::MAX));
    }
}
