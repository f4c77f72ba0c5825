//! The materials and their pipelines, which frames read and the builder fills in.

use super::catalogue::no_fallback;
use super::{Event, Material};
use crate::pipeline::Site;
use crate::{Error, Pipeline, Result};
use ahash::AHashMap;

pub(super) struct Entry {
    pub material: Material,
    pub pipeline: Option<Pipeline>,
    /// The version before, until a pass has shown that it can bind this one.
    pub earlier: Option<Pipeline>,
    /// The row that stands in.
    pub fallback: usize,
    /// Whether it is in the catalogue or has been drawn.
    pub is_wanted: bool,
    /// The sites that its pipeline is being made for, or cannot be made for.
    pub asked: Vec<Site>,
}

impl Entry {
    fn new(material: &Material, fallback: usize) -> Self {
        Self {
            material: material.clone(),
            pipeline: None,
            earlier: None,
            fallback,
            is_wanted: false,
            asked: Vec::new(),
        }
    }
}

#[derive(Default)]
pub(super) struct Library {
    pub entries: Vec<Entry>,
    pub rows: AHashMap<String, usize>,
    /// For each shader, the name of its fallback and a row with a copy of it, which always has a pipeline.
    pub fallbacks: AHashMap<String, (String, usize)>,
    pub events: Vec<Event>,
    /// Whether the builder is yet to look for changed files.
    pub is_reloading: bool,
}

impl Library {
    /// Makes `name` the fallback of its shader, which starts with `pipeline` if it had none.
    pub fn set_fallback(&mut self, name: &str, material: &Material, pipeline: Option<Pipeline>) {
        let next = self.entries.len();
        let fallback = self.fallbacks.entry(material.variant.shader.clone()).or_insert((String::new(), next));
        fallback.0 = name.into();
        if fallback.1 == next {
            self.entries.push(Entry { pipeline, is_wanted: true, ..Entry::new(material, next) });
        }
    }

    /// Adds or changes a material. Returns its row, and the wanted rows that it has changed.
    pub fn set(&mut self, name: &str, material: &Material) -> Result<(usize, Vec<usize>)> {
        let (its_name, fallback) =
            self.fallbacks.get(&material.variant.shader).ok_or_else(|| no_fallback(name, material))?;
        let row = *self.rows.entry(name.into()).or_insert(self.entries.len());
        if row == self.entries.len() {
            self.entries.push(Entry::new(material, *fallback));
        }
        let mut changed = Vec::new();
        for row in (its_name == name).then_some(*fallback).into_iter().chain([row]) {
            let entry = &mut self.entries[row];
            if entry.material != *material {
                (entry.material, entry.fallback) = (material.clone(), *fallback);
                changed.extend(entry.is_wanted.then_some(row));
            }
        }
        Ok((row, changed))
    }

    /// Marks a row as wanted, and says whether that is news.
    pub fn want(&mut self, row: usize) -> bool {
        !std::mem::replace(&mut self.entries[row].is_wanted, true)
    }

    /// Ends the trial of a row's new pipeline, unless another thread has. After a mistake the earlier one returns.
    pub fn judge(&mut self, row: usize, tried: &Pipeline, mistake: Option<&Error>) {
        let entry = &mut self.entries[row];
        let is_current = entry.pipeline.as_ref() == Some(tried);
        if let (Some(earlier), Some(mistake)) = (entry.earlier.take_if(|_| is_current), mistake) {
            entry.pipeline = Some(earlier);
            self.fail(row, mistake);
        }
    }

    pub fn fail(&mut self, row: usize, error: &Error) {
        let variant = self.entries[row].material.variant.clone();
        self.events.push(Event::Failed { variant, cause: error.to_string() });
    }

    /// The wanted rows of a shader, its fallback's among them.
    pub fn rows_of(&self, shader: &str) -> Vec<usize> {
        let is_its = |entry: &Entry| entry.is_wanted && entry.material.variant.shader == shader;
        (0..self.entries.len()).filter(|&row| is_its(&self.entries[row])).collect()
    }
}
