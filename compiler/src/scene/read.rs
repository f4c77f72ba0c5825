//! Reads a scene file from top to bottom. Each resource and pass is declared as soon as it is read, so that memory
//! holds the text and the graph and nothing in between.

use super::device::Overrides;
use super::error::{Fault, Parsed, did_you_mean, shortened};
use super::objects::{Keys, Object, stray};
use super::token::{Skipped, Token, Word, Words};
use super::{Scene, SceneError};
use crate::{Graph, Pass, Resource};
use ahash::RandomState;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json_lenient::error::Category;
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

pub(super) fn read(file: &[u8]) -> Result<Scene, SceneError> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(file);
    let text = &*text;
    if is_damaged || text.bytes().take(2).any(|byte| byte == 0) {
        let message = "the text is not UTF-8, nor UTF-16 with a byte order mark; save the file as UTF-8";
        return Err(SceneError::at(text, text.find(['\0', char::REPLACEMENT_CHARACTER]).unwrap_or(0), message.into()));
    }
    let mut reader = Reader { text, ..Reader::default() };
    reader.read_text()?;
    if reader.passes_wait {
        reader.read_text()?;
    }
    reader.graph.cite_line(None);
    Ok(Scene { about: reader.about, device: reader.device, ..Scene::new(reader.graph)? })
}

/// The passes or the resources so far, by name.
pub(super) struct Names<'a, T>(HashMap<Cow<'a, str>, T, RandomState>);

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<'a, T: Copy> Names<'a, T> {
    #[inline]
    pub fn add(&mut self, name: &Word<'a>, handle: T) -> Parsed<'a, ()> {
        match self.0.insert(name.0.clone(), handle) {
            None => Ok(()),
            Some(_) => Err(name.fault("an earlier one has the same name")),
        }
    }

    #[inline]
    pub fn find(&self, name: &Word<'a>, noun: &str) -> Parsed<'a, T> {
        self.0.get(&*name.0).copied().ok_or_else(|| {
            let nearest = did_you_mean(&name.0, self.0.keys().map(|known| &**known));
            name.fault(format!("there is no {noun} named `{}`{nearest}", shortened(&name.0)))
        })
    }
}

#[derive(Default)]
pub(super) struct Reader<'a> {
    pub graph: Graph,
    pub resources: Names<'a, Resource>,
    pub passes: Names<'a, Pass>,
    /// Lists of references, which may name later resources.
    pub references: Vec<(Resource, Words<'a>)>,
    about: String,
    device: Overrides,
    text: &'a str,
    /// The line that was last cited, and the byte after it.
    line: u32,
    line_end: usize,
    /// Whether the passes stand before the resources, and so need a second reading.
    passes_wait: bool,
    /// What stopped the JSON parser, if it was no fault of syntax.
    fault: Option<Fault<'a>>,
}

impl<'a> Reader<'a> {
    fn read_text(&mut self) -> Result<(), SceneError> {
        (self.line, self.line_end) = (0, 0);
        let mut json = serde_json_lenient::Deserializer::from_str(self.text);
        json.deserialize_map(&mut *self).and_then(|()| json.end()).map_err(|error| self.locate(&error))
    }

    fn locate(&mut self, error: &serde_json_lenient::Error) -> SceneError {
        let (line, column) = (error.line(), error.column());
        let line_start: usize = self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let reached = line_start + column.saturating_sub(1);
        if let Some(fault) = self.fault.take() {
            return SceneError::at(self.text, self.offset_of(fault.at).unwrap_or(reached), fault.message);
        }
        let cause = shortened(error.to_string().trim_end_matches(&format!(" at line {line} column {column}")));
        let found = self.text.get(reached..).and_then(|rest| rest.split_whitespace().next());
        let message = match (error.classify(), found) {
            (Category::Eof, _) => "the file ends before the scene does".into(),
            (Category::Syntax, Some(found)) => format!("this is not JSON: {cause} at {}", shortened(found)),
            _ => cause,
        };
        SceneError::at(self.text, reached, message)
    }

    fn offset_of(&self, slice: &str) -> Option<usize> {
        slice.as_ptr().addr().checked_sub(self.text.as_ptr().addr()).filter(|&offset| offset < self.text.len())
    }

    /// Makes the graph cite the line of `at` for what is declared next. No later call may give an earlier place.
    #[inline]
    pub fn cite(&mut self, at: &str) {
        let (text, offset) = (self.text.as_bytes(), self.offset_of(at).unwrap_or(0));
        while self.line_end <= offset {
            self.line += 1;
            self.line_end += memchr::memchr(b'\n', &text[self.line_end..]).unwrap_or(text.len()) + 1;
        }
        self.graph.cite_line(Some(self.line));
    }

    /// Stops the JSON parser at a fault.
    fn raise<T, E: de::Error>(&mut self, result: Parsed<'a, T>) -> Result<T, E> {
        result.map_err(|fault| {
            self.fault = Some(fault);
            E::custom("")
        })
    }

    fn read_value<M: MapAccess<'a>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        let result = match key {
            "version" => {
                let token: Option<Token> = map.next_value()?;
                let other = token.filter(|token| token.read::<u32>().ok() != Some(1));
                other.map_or(Ok(()), |token| Err(token.is_not("version 1")))
            }
            "about" => return map.next_value().map(|about: Option<String>| self.about = about.unwrap_or_default()),
            "device" => {
                let object: Option<_> = map.next_value()?;
                object.map_or(Ok(()), |object| Overrides::read(object).map(|device| self.device = device))
            }
            "resources" => {
                map.next_value_seed(Declarations { reader: self, declare: Self::declare_resource })?;
                self.declare_references()
            }
            _ => return map.next_value_seed(Declarations { reader: self, declare: Self::declare_pass }),
        };
        self.raise(result)
    }
}

impl<'a> Visitor<'a> for &mut Reader<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a scene: `resources` and `passes` in braces")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        const KEYS: [&str; 5] = ["version", "about", "device", "resources", "passes"];
        let (is_second_reading, mut seen) = (self.passes_wait, Vec::new());
        while let Some(key) = map.next_key::<Word>()? {
            let known = KEYS.into_iter().find(|known| *known == key.0 && !seen.contains(known));
            let key = self.raise(known.ok_or_else(|| stray(&key, "the scene", &KEYS)))?;
            seen.push(key);
            let must_wait = key == "passes" && !seen.contains(&"resources");
            self.passes_wait |= must_wait;
            if must_wait == is_second_reading {
                self.read_value(key, &mut map)?;
            } else {
                map.next_value::<Skipped>()?;
            }
        }
        if seen.contains(&"passes") { Ok(()) } else { Err(de::Error::custom("the scene needs `passes`")) }
    }
}

/// A list whose items are declared one by one.
struct Declarations<'r, 'a, T> {
    reader: &'r mut Reader<'a>,
    declare: fn(&mut Reader<'a>, Object<'a, T>) -> Parsed<'a, ()>,
}

impl<'a, T: Keys<'a>> DeserializeSeed<'a> for Declarations<'_, 'a, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'a, T: Keys<'a>> Visitor<'a> for Declarations<'_, 'a, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list in brackets")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> Result<(), S::Error> {
        // A graph past its limits takes no more, so looking now and then is enough to stop early.
        const LOOK_EVERY: usize = 4096;
        let mut count = 0;
        while let Some(item) = items.next_element()? {
            let result = (self.declare)(self.reader, item);
            self.reader.raise(result)?;
            count += 1;
            if count % LOOK_EVERY == 0
                && let Some(mistake) = self.reader.graph.declared().mistake()
            {
                return Err(de::Error::custom(mistake));
            }
        }
        Ok(())
    }
}
