//! Putting a frame together from parts that do not know each other: a blackboard, subgraphs and features.

use super::Frame;
use crate::{Error, Result};
use framewright::Name;
use vulkano::device::Device;

/// Passes that plug into an engine's frame at a named point. `S` is the engine's settings.
///
/// A feature takes its inputs from the frame's blackboard, and puts its outputs there.
pub trait Feature<S = ()>: Send + Sync {
    /// Its name, which is the scope of its passes.
    fn name(&self) -> &str;

    /// The point that it plugs in at.
    fn point(&self) -> &str;

    /// Whether it runs on this device with these settings.
    fn is_on(&self, _device: &Device, _settings: &S) -> bool {
        true
    }

    /// Declares its passes.
    fn declare<'a>(&'a self, frame: &mut Frame<'a>, settings: &S) -> Result<()>;
}

/// The points that an engine offers, and the features plugged in at them.
pub struct Features<S = ()> {
    points: Vec<Point<S>>,
}

struct Point<S> {
    name: Box<str>,
    features: Vec<Box<dyn Feature<S>>>,
}

impl<S> Features<S> {
    /// No features yet, at these points.
    pub fn new(points: &[&str]) -> Self {
        Self { points: points.iter().map(|&name| Point { name: name.into(), features: Vec::new() }).collect() }
    }

    /// Plugs in a feature, after those that its point has already. An unknown point is an error.
    pub fn add(&mut self, feature: impl Feature<S> + 'static) -> Result<()> {
        let row = self.row(feature.point())?;
        self.points[row].features.push(Box::new(feature));
        Ok(())
    }

    fn row(&self, point: &str) -> Result<usize> {
        let names = || self.points.iter().map(|point| &*point.name);
        names().position(|name| name == point).ok_or_else(|| {
            let known: Vec<_> = names().collect();
            Error::invalid(format_args!("there is no point `{point}` for features; there are {known:?}"))
        })
    }
}

impl<'a> Frame<'a> {
    /// Puts a value on the blackboard, where it hides any earlier one of its type. It lives in the frame's arena.
    pub fn put<T: Send + 'static>(&mut self, value: T) {
        self.lease.payload.arena.post(value);
    }

    /// The value of this type that was last put on the blackboard.
    pub fn get<T: Clone + Sync + 'static>(&self) -> Option<T> {
        self.lease.payload.arena.posted().cloned()
    }

    /// As [`get`](Self::get), with a default for when its producer is off. That is declared once, and put there.
    pub fn get_or<T: Clone + Send + Sync + 'static>(&mut self, default: impl FnOnce(&mut Self) -> T) -> T {
        self.get().unwrap_or_else(|| {
            let value = default(self);
            self.put(value.clone());
            value
        })
    }

    /// A [`scope`](Self::scope) with a layer of the blackboard to itself, as for one of several cameras. It sees what
    /// was put before it, and what it puts is gone after it.
    pub fn subgraph<R>(&mut self, name: impl Name, declare: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.lease.payload.arena.posts();
        let result = self.scope(name, declare);
        self.lease.payload.arena.take_down(outer);
        result
    }

    /// Declares the features at `point` that are on, each in a scope of its name.
    pub fn extension_point<S>(&mut self, point: &str, features: &'a Features<S>, settings: &S) -> Result<()> {
        for feature in &features.points[features.row(point)?].features {
            if feature.is_on(&self.lease.shared.context.device, settings) {
                self.scope(feature.name(), |frame| feature.declare(frame, settings))?;
            }
        }
        Ok(())
    }
}
