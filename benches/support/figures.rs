//! Medians, worst cases and Markdown tables.

#[derive(Clone, Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn push(&mut self, value: f64) {
        self.0.push(value);
    }

    pub fn median(&self) -> Option<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let upper = sorted.get(sorted.len() / 2)?;
        Some((sorted[(sorted.len() - 1) / 2] + upper) / 2.0)
    }

    pub fn highest(&self) -> Option<f64> {
        self.0.iter().copied().reduce(f64::max)
    }

    pub fn lowest(&self) -> Option<f64> {
        self.0.iter().copied().reduce(f64::min)
    }

    /// This median over that of `other`.
    pub fn over(&self, other: &Self) -> Option<f64> {
        Some(self.median()? / other.median()?)
    }
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

const NOT_MEASURED: &str = "-";

pub fn seconds(value: Option<f64>) -> String {
    value.map_or(NOT_MEASURED.into(), |value| format!("{value:.2} s"))
}

pub fn milliseconds(seconds: Option<f64>) -> String {
    seconds.map_or(NOT_MEASURED.into(), |seconds| format!("{:.0} ms", seconds * 1000.0))
}

pub fn ratio(value: Option<f64>) -> String {
    value.map_or(NOT_MEASURED.into(), |value| format!("{value:.2}x"))
}

/// Prints a table whose first column holds names and whose others hold figures.
pub fn print_table(headings: &[impl AsRef<str>], rows: &[Vec<String>]) {
    println!("| {} |", headings.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" | "));
    println!("|---|{}", "--:|".repeat(headings.len() - 1));
    rows.iter().for_each(|row| println!("| {} |", row.join(" | ")));
    println!();
}
