//! Renderers, generated graphs and replay.

pub mod catalog;
pub mod generated;
pub mod renderers;
pub mod replay;
