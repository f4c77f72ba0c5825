//! What each kind of value in a scene file means.

use super::error::{Fault, Parsed, choices, did_you_mean, shortened};
use super::token::{Numbers, Token, Word, Words};
use crate::{Access, AccessSet, Aspects, Format, Load, PassKind, Queue, ShaderStages, State};

/// Reads a key that may be absent.
#[inline]
pub(super) fn optional<'a, From, T: Value<'a, From>>(value: Option<From>) -> Parsed<'a, Option<T>> {
    value.map(T::read).transpose()
}

/// Reads a key that has its type's default when it is absent.
#[inline]
pub(super) fn or_default<'a, From, T: Value<'a, From> + Default>(value: Option<From>) -> Parsed<'a, T> {
    Ok(optional(value)?.unwrap_or_default())
}

/// What a token, a word or a list can be read as.
pub(super) trait Value<'a, From = Token<'a>>: Sized {
    fn read(value: From) -> Parsed<'a, Self>;
}

impl<'a> Value<'a> for bool {
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        token.0.parse().map_err(|_| token.is_not("true or false"))
    }
}

impl<'a> Value<'a> for f32 {
    fn read(token: Token<'a>) -> Parsed<'a, Self> {
        token.0.parse().ok().filter(|number: &f32| number.is_finite()).ok_or_else(|| token.is_not("a number"))
    }
}

fn whole<'a, T: TryFrom<u64>>(token: Token<'a>, most: u64) -> Parsed<'a, T> {
    // Scripts write 1920 / 2 as 960.0. Past 2^53 such a number may have been rounded.
    let is_exact = |number: &f64| number.fract() == 0.0 && (0.0..(1u64 << 53) as f64).contains(number);
    let number = token.0.parse().ok().or_else(|| token.0.parse().ok().filter(is_exact).map(|n| n as u64));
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

impl<'a, T: Value<'a>> Value<'a, Numbers<'a>> for [T; 2] {
    fn read(list: Numbers<'a>) -> Parsed<'a, Self> {
        let [first, count] = list.0[..] else {
            return Err(list.fault("a range is two numbers: where it starts, and its size"));
        };
        Ok([first.read()?, count.read()?])
    }
}

impl<'a> Value<'a, Words<'a>> for AccessSet {
    fn read(list: Words<'a>) -> Parsed<'a, Self> {
        list.0.into_iter().map(Word::read::<Access>).collect()
    }
}

impl<'a> Value<'a, Word<'a>> for Format {
    #[inline]
    fn read(word: Word<'a>) -> Parsed<'a, Self> {
        Self::from_name(&word.0).ok_or_else(|| {
            let name = shortened(&word.0);
            let nearest =
                did_you_mean(name.to_uppercase().trim_start_matches("VK_FORMAT_"), Self::all().map(Self::name));
            let hint = if nearest.is_empty() { "; use Vulkan's name, such as `R16G16B16A16_SFLOAT`" } else { &nearest };
            word.fault(format!("unknown format `{name}`{hint}"))
        })
    }
}

#[cold]
fn unknown<'a>(word: &Word<'a>, noun: &str, known: impl IntoIterator<Item = &'static str>) -> Fault<'a> {
    word.fault(format!("unknown {noun} `{}`{}", shortened(&word.0), choices(&word.0, known)))
}

macro_rules! words {
    ($($type:ty, $noun:literal, $find:expr, $known:expr;)*) => {$(
        impl<'a> Value<'a, Word<'a>> for $type {
            #[inline]
            fn read(word: Word<'a>) -> Parsed<'a, Self> {
                $find(&word.0).ok_or_else(|| unknown(&word, $noun, $known))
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
pub(super) trait FlagWords: bitflags::Flags + Copy {
    const NOUN: &str;
    /// The word for each bit, from the lowest.
    const WORDS: &[&str];

    fn words(self) -> impl Iterator<Item = &'static str> {
        Self::WORDS.iter().zip(Self::FLAGS).filter(move |(_, flag)| self.contains(*flag.value())).map(|(word, _)| *word)
    }
}

impl FlagWords for ShaderStages {
    const NOUN: &str = "stage";
    const WORDS: &[&str] =
        &["vertex", "tessellation", "geometry", "task", "mesh", "fragment", "compute", "ray_tracing"];
}

impl FlagWords for Aspects {
    const NOUN: &str = "aspect";
    const WORDS: &[&str] = &["color", "depth", "stencil"];
}

impl<'a, T: FlagWords> Value<'a, Words<'a>> for T {
    fn read(list: Words<'a>) -> Parsed<'a, Self> {
        list.0.iter().try_fold(Self::empty(), |flags, word| {
            let bit = Self::WORDS.iter().position(|known| *known == word.0);
            let bit = bit.ok_or_else(|| unknown(word, Self::NOUN, Self::WORDS.iter().copied()))?;
            Ok(flags.union(*Self::FLAGS[bit].value()))
        })
    }
}
