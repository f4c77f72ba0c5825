//! The tests of the scenes and of the `framewright` command.

mod cases;
mod command;
mod command_line;
mod engine;
mod gallery;
mod generated;
mod quality;
mod readme;
mod renderers;
mod replay;
mod studio;
