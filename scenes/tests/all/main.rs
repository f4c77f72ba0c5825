//! The tests of the scenes and of the `framewright` command.

mod cases;
mod command;
mod command_line;
mod generated;
mod quality;
mod renderers;
mod replay;
