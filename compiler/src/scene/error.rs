//! Why a scene file cannot be read, and what its author may have meant.

/// Why a scene file cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SceneError {
    /// The file cannot be opened or read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file is past [`FILE_BYTES`](super::FILE_BYTES).
    #[error("the file has more than the limit of {} bytes", super::FILE_BYTES)]
    TooLarge,
    /// The text is wrong at one place.
    #[error("line {line}, column {column}: {message}")]
    Invalid {
        /// The line, from 1.
        line: usize,
        /// The character in that line, from 1.
        column: usize,
        /// What is wrong, with a suggestion for a misspelt key or name.
        message: String,
    },
    /// The graph cannot be declared.
    #[error(transparent)]
    Graph(Box<crate::Error>),
}

impl From<crate::Error> for SceneError {
    fn from(error: crate::Error) -> Self {
        Self::Graph(Box::new(error))
    }
}

impl SceneError {
    /// An error at this byte of `text`.
    pub(super) fn at(text: &str, offset: usize, message: String) -> Self {
        let before = prefix(text, offset);
        let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Self::Invalid { line, column, message }
    }
}

/// What is wrong with a piece of the text, before its line and column are known.
pub(super) struct Fault<'a> {
    /// A slice of the file's text. Any other string stands for where reading has got to.
    pub at: &'a str,
    pub message: String,
}

pub(super) type Parsed<'a, T> = Result<T, Fault<'a>>;

impl<'a> Fault<'a> {
    #[cold]
    pub fn new(at: &'a str, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }

    /// The same, naming the pass or resource that it is in. One with no place of its own points `at` that.
    #[cold]
    pub fn within(self, noun: &str, name: &str, at: &'a str) -> Self {
        let message = format!("{noun} `{}`: {}", shortened(name), self.message);
        Self { at: if self.at.is_empty() { at } else { self.at }, message }
    }
}

/// Messages quote no more of a user's text than this, and no longer word gets a suggestion.
const QUOTED_BYTES: usize = 120;

pub(super) fn shortened(text: &str) -> String {
    format!("{}{}", prefix(text, QUOTED_BYTES), if text.len() > QUOTED_BYTES { "..." } else { "" })
}

/// The whole characters among the first `bytes`.
fn prefix(text: &str, bytes: usize) -> &str {
    (0..=bytes.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}

/// "; did you mean `x`?" for the known word nearest to `word`, or nothing if none is near.
pub fn did_you_mean<'k>(word: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    // Enough for every name of a real frame, and a bound on the time for a million.
    const COMPARED: usize = 50_000;
    let (word, reach) = (word.to_lowercase(), word.len() / 3 + 1);
    let comparable = |other: &&str| word.len() <= QUOTED_BYTES && other.len().abs_diff(word.len()) <= reach;
    let distance = |other: &'k str| (strsim::osa_distance(&word, &other.to_lowercase()), other);
    match known.into_iter().filter(comparable).take(COMPARED).map(distance).min() {
        Some((edits, nearest)) if edits <= reach && edits < word.len() => format!("; did you mean `{nearest}`?"),
        _ => String::new(),
    }
}

/// The end of a message about a word that is not one of a few: the nearest, or else all of them.
pub(super) fn choices<'k>(word: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match did_you_mean(word, known.iter().copied()) {
        none if none.is_empty() => format!("; expected one of `{}`", known.join("`, `")),
        nearest => nearest,
    }
}
