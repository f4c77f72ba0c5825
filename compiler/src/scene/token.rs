//! JSON values as slices of the file, and what each kind of value means.
//!
//! A value is converted only once its pass or resource is known, so that a message can name that and point at it.

use super::error::{Fault, Parsed, choices, did_you_mean, shortened};
use crate::{Access, Aspects, Format, Load, PassKind, Queue, ShaderStages, State};
use serde::Deserialize;
use serde_json_lenient::value::RawValue;
use std::borrow::Cow;

/// The text of one JSON value.
#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub(super) struct Token<'a>(#[serde(borrow)] &'a RawValue);

impl<'a> Token<'a> {
    #[inline]
    pub fn text(self) -> &'a str {
        self.0.get()
    }

    #[inline]
    pub fn read<T: Value<'a>>(self) -> Parsed<'a, T> {
        T::read(self)
    }

    pub fn fault(self, message: impl Into<String>) -> Fault<'a> {
        Fault::new(self.text(), message)
    }

    #[cold]
    pub fn is_not(self, expected: &str) -> Fault<'a> {
        self.fault(format!("expected {expected}, found {}", shortened(self.text())))
    }

    /// The items of a list. Any other value stands for a list of itself.
    pub fn items(self) -> Vec<Self> {
        serde_json_lenient::from_str(self.text()).unwrap_or_else(|_| vec![self])
    }
}

/// Reads a key that may be absent.
#[inline]
pub(super) fn optional<'a, T: Value<'a>>(token: Option<Token<'a>>) -> Parsed<'a, Option<T>> {
    token.map(Token::read).transpose()
}

/// Reads a key that has its type's default when it is absent.
#[inline]
pub(super) fn or_default<'a, T: Value<'a> + Default>(token: Option<Token<'a>>) -> Parsed<'a, T> {
    Ok(optional(token)?.unwrap_or_default())
}

/// What a token can be read as.
pub(super) trait Value<'a>: Sized {
    fn read(token: Token<'a>) -> Parsed<'a, Self>;
}

impl<'a> Value<'a> for Cow<'a, str> {
    #[inline]
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        match token.text().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(plain) if !plain.as_bytes().contains(&b'\\') => Ok(Cow::Borrowed(plain)),
            _ => serde_json_lenient::from_str(token.text()).map(Cow::Owned).map_err(|_| token.is_not("text in quotes")),
        }
    }
}

impl<'a> Value<'a> for bool {
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        token.text().parse().map_err(|_| token.is_not("true or false"))
    }
}

impl<'a> Value<'a> for f32 {
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        token.text().parse().ok().filter(|number: &f32| number.is_finite()).ok_or_else(|| token.is_not("a number"))
    }
}

fn whole<'a, T: TryFrom<u64>>(token: Token<'a>, most: u64) -> Parsed<'a, T> {
    // Scripts write 1920 / 2 as 960.0. Past 2^53 such a number may have been rounded.
    let is_exact = |number: &f64| number.fract() == 0.0 && (0.0..(1u64 << 53) as f64).contains(number);
    let number = token.text().parse().ok().or_else(|| token.text().parse().ok().filter(is_exact).map(|n| n as u64));
    number.and_then(|n| T::try_from(n).ok()).ok_or_else(|| token.is_not(&format!("a whole number from 0 to {most}")))
}

impl<'a> Value<'a> for u64 {
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        whole(token, Self::MAX)
    }
}

impl<'a> Value<'a> for u32 {
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        whole(token, Self::MAX.into())
    }
}

impl<'a, T: Value<'a>> Value<'a> for [T; 2] {
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        let [first, count]: [Token; 2] =
            serde_json_lenient::from_str(token.text()).map_err(|_| token.is_not("[first, count]"))?;
        Ok([first.read()?, count.read()?])
    }
}

impl<'a, T: Value<'a>> Value<'a> for Vec<T> {
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        token.items().into_iter().map(Token::read).collect()
    }
}

impl<'a> Value<'a> for Format {
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        let name: Cow<str> = token.read()?;
        Self::from_name(&name).ok_or_else(|| {
            let name = shortened(&name);
            let nearest =
                did_you_mean(name.to_uppercase().trim_start_matches("VK_FORMAT_"), Self::all().map(Self::name));
            let hint = if nearest.is_empty() { "; use Vulkan's name, such as `R16G16B16A16_SFLOAT`" } else { &nearest };
            token.fault(format!("unknown format `{name}`{hint}"))
        })
    }
}

#[cold]
fn unknown<'a>(token: Token<'a>, noun: &str, word: &str, known: impl IntoIterator<Item = &'static str>) -> Fault<'a> {
    token.fault(format!("unknown {noun} `{}`{}", shortened(word), choices(word, known)))
}

macro_rules! words {
    ($($type:ty, $noun:literal, $find:expr, $known:expr;)*) => {$(
        impl<'a> Value<'a> for $type {
            #[inline]
            fn read(token: Token<'a>) -> Parsed<'a, Self> {
                let word: Cow<str> = token.read()?;
                $find(&word).ok_or_else(|| unknown(token, $noun, &word, $known))
            }
        }
    )*};
}

words! {
    Access, "use", Access::from_name, Access::ALL.map(Access::name);
    Load, "load", Load::from_name, Load::ALL.map(Load::name);
    PassKind, "kind", PassKind::from_name, PassKind::ALL.map(PassKind::name);
    Queue, "queue", Queue::from_name, Queue::ALL.map(Queue::name);
    State, "state", State::from_name, State::all().map(State::name);
    Option<Queue>, "queue", pinned_queue, ["auto"].into_iter().chain(Queue::ALL.map(Queue::name));
}

fn pinned_queue(word: &str) -> Option<Option<Queue>> {
    if word == "auto" { Some(None) } else { Queue::from_name(word).map(Some) }
}

/// Flags, which a file gives as one word or a list of them.
pub(super) trait Words: bitflags::Flags + Copy {
    const NOUN: &str;
    /// The word for each bit, from the lowest.
    const WORDS: &[&str];

    fn words(self) -> impl Iterator<Item = &'static str> {
        Self::WORDS.iter().zip(Self::FLAGS).filter(move |(_, flag)| self.contains(*flag.value())).map(|(word, _)| *word)
    }
}

impl Words for ShaderStages {
    const NOUN: &str = "stage";
    const WORDS: &[&str] =
        &["vertex", "tessellation", "geometry", "task", "mesh", "fragment", "compute", "ray_tracing"];
}

impl Words for Aspects {
    const NOUN: &str = "aspect";
    const WORDS: &[&str] = &["color", "depth", "stencil"];
}

impl<'a, T: Words> Value<'a> for T {
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        token.items().into_iter().try_fold(Self::empty(), |flags, item| {
            let word: Cow<str> = item.read()?;
            let bit = Self::WORDS.iter().position(|known| *known == word);
            let bit = bit.ok_or_else(|| unknown(item, Self::NOUN, &word, Self::WORDS.iter().copied()))?;
            Ok(flags.union(*Self::FLAGS[bit].value()))
        })
    }
}
