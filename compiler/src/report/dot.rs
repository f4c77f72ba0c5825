//! The graph for Graphviz.

use super::Report;
use crate::Queue;
use std::io::{self, BufWriter, Write};

/// Text inside the quotes of a label, where Graphviz reads backslashes and entities.
fn escaped(text: &str) -> String {
    let mut label = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '"' | '\\' => label.extend(['\\', letter]),
            '&' => label.push_str("&amp;"),
            '\n' => label.push_str("\\n"),
            _ if letter.is_control() => label.extend(std::iter::once('\\').chain(letter.escape_debug())),
            _ => label.push(letter),
        }
    }
    label
}

impl Report<'_> {
    /// Writes the graph in Graphviz's DOT. Passes are coloured by queue, and grey if culled; the critical path is bold.
    /// A labelled edge carries a resource's contents, and a dashed one only orders two passes.
    pub fn write_dot(&self, out: impl Write) -> io::Result<()> {
        let out = &mut BufWriter::new(out);
        writeln!(out, "digraph frame {{\n  node [shape=box, style=\"rounded,filled\", fontname=sans];")?;
        writeln!(out, "  edge [fontname=sans, fontsize=10];")?;
        for pass in self.declared.pass_ids() {
            let look = match self.place(pass).map(|place| self.wave(place.wave).queue) {
                None => "fillcolor=\"#eeeeee\", fontcolor=\"#888888\", color=\"#bbbbbb\"",
                Some(Queue::Graphics) => "fillcolor=\"#cfe3ff\"",
                Some(Queue::Compute) => "fillcolor=\"#ffe0b8\"",
                Some(Queue::Transfer) => "fillcolor=\"#cdeed3\"",
            };
            writeln!(out, "  p{} [label=\"{}\", {look}];", pass.0, escaped(self.declared.pass_name(pass)))?;
        }
        for pass in self.critical_path() {
            writeln!(out, "  p{} [penwidth=2.5];", pass.0)?;
        }
        for (from, to, resource) in self.edges() {
            let look = resource.map(|id| format!("label=\"{}\"", escaped(self.declared.resource_name(id))));
            writeln!(out, "  p{} -> p{} [{}];", from.0, to.0, look.as_deref().unwrap_or("style=dashed"))?;
        }
        writeln!(out, "}}")?;
        out.flush()
    }
}
