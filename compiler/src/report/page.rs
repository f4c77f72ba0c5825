//! The interactive page: the viewer's sources and the plan's data, in one file that needs no network.

use super::Report;
use super::explain::Explanation;
use super::json::rounded;
use super::words::Words;
use crate::scene::layout::{Object, document};
use crate::{InstanceId, PassId};
use ahash::RandomState;
use std::collections::HashMap;
use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};

macro_rules! viewer {
    ($($file:literal),*) => { concat!($(include_str!(concat!("../../viewer/", $file))),*) };
}

/// The page's modules, each after those that it imports. They are joined into one, less their `import` lines.
const MODULES: &str =
    viewer!("dom.js", "model.js", "plot.js", "graph.js", "grid.js", "timeline.js", "heap.js", "side.js", "main.js");

/// Escapes `<` in JSON, where it can stand only inside strings, so that no name can end its `script` element.
struct InScript<W>(W);

impl<W: Write> Write for InScript<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        for (row, piece) in json.split(|&byte| byte == b'<').enumerate() {
            self.0.write_all(if row == 0 { b"" } else { b"\\u003c" })?;
            self.0.write_all(piece)?;
        }
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Report<'_> {
    /// Writes one self-contained page with the graph, the grid of uses, the timeline, the heap and all explanations.
    pub fn write_html(&self, title: &str, out: impl Write) -> io::Result<()> {
        let out = &mut BufWriter::new(out);
        for line in viewer!("page.html").lines() {
            match line.trim() {
                "<!-- style -->" => writeln!(out, "<style>\n{}</style>", viewer!("page.css")),
                "<!-- scripts -->" => self.scripts(title, out),
                _ => writeln!(out, "{line}"),
            }?;
        }
        out.flush()
    }

    fn scripts(&self, title: &str, out: &mut impl Write) -> io::Result<()> {
        let words = Words { report: self, as_links: true };
        writeln!(out, "<script type=\"application/json\" id=\"plan\">")?;
        document(InScript(&mut *out), |json| words.plan_data(title, json))?;
        // Apart, so that the page parses them only once something is selected.
        writeln!(out, "</script>\n<script type=\"application/json\" id=\"explanations\">")?;
        document(InScript(&mut *out), |json| {
            let mut phrases = Phrases::default();
            let passes = self.declared.pass_ids().map(|id| phrases.pack(&words.about_pass(id)));
            json.field("p", passes.collect::<Vec<_>>())?;
            let resources = self.declared.resource_ids().map(|id| phrases.pack(&words.about_resource(id)));
            json.field("r", resources.collect::<Vec<_>>())?;
            json.field("phrases", phrases.all)
        })?;
        writeln!(
            out,
            "</script>\n<script>\n/*\n{}*/\n{}\n</script>",
            viewer!("vendor/LICENSE"),
            viewer!("vendor/dagre.min.js")
        )?;
        writeln!(out, "<script type=\"module\">")?;
        MODULES.lines().filter(|line| !line.starts_with("import ")).try_for_each(|line| writeln!(out, "{line}"))?;
        writeln!(out, "</script>")
    }
}

/// Sentences less their numbers. A large graph's explanations repeat a few hundred, so the page holds each once.
#[derive(Default)]
struct Phrases {
    all: Vec<String>,
    rows: HashMap<String, usize, RandomState>,
    /// The two halves of the sentence at hand.
    phrase: String,
    numbers: String,
}

impl Phrases {
    /// The title and the sections, apart by `|`. A section is its heading and its sentences, apart by `,`. Each of
    /// those is the row of its phrase, and then the number for each `\u{1}` in that.
    fn pack(&mut self, explanation: &Explanation) -> String {
        let mut packed = String::with_capacity(512);
        self.push(&explanation.title, &mut packed);
        for section in &explanation.sections {
            packed.push('|');
            self.push(section.heading, &mut packed);
            for sentence in &section.sentences {
                packed.push(',');
                self.push(sentence, &mut packed);
            }
        }
        packed
    }

    fn push(&mut self, mut sentence: &str, packed: &mut String) {
        let Self { all, rows, phrase, numbers } = self;
        while let Some(start) = sentence.bytes().position(|byte| byte.is_ascii_digit()) {
            let (words, rest) = sentence.split_at(start);
            let (number, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            phrase.push_str(words);
            phrase.push('\u{1}');
            numbers.push(' ');
            numbers.push_str(number);
            sentence = rest;
        }
        phrase.push_str(sentence);
        let row = rows.get(phrase).copied().unwrap_or_else(|| {
            rows.insert(phrase.clone(), all.len());
            all.push(phrase.clone());
            all.len() - 1
        });
        _ = write!(packed, "{row}{numbers}");
        phrase.clear();
        numbers.clear();
    }
}

impl Words<'_> {
    fn plan_data(self, title: &str, json: &mut Object<'_, impl Write>) -> io::Result<()> {
        json.field("title", title)?;
        json.object("figures", |row| self.figures().iter().try_for_each(|(label, line)| row.field(label, &**line)))?;
        json.field("advice", self.top_advice())?;
        json.lines("passes", self.declared.pass_ids(), |pass, row| self.pass_data(pass, row))?;
        json.field(
            "resources",
            self.declared.resource_ids().map(|id| self.declared.resource_name(id)).collect::<Vec<_>>(),
        )?;
        json.lines("edges", self.edges(), |(from, to, resource), row| {
            row.field("from", from.0)?;
            row.field("to", to.0)?;
            row.optional("resource", resource.map(|id| id.0))
        })?;
        json.lines("slices", self.slices(), |slice, row| {
            row.field("pass", slice.timing.pass.0)?;
            row.field("start", rounded(slice.timing.start_us))?;
            row.field("end", rounded(slice.timing.end_us))?;
            row.field("lane", slice.lane)?;
            row.unless("measured", slice.is_measured, false)
        })?;
        json.field("waits", self.waits().map(|(waiter, awaited)| vec![waiter.0, awaited.0]).collect::<Vec<_>>())?;
        json.field("critical", self.critical_path().map(|pass| pass.0).collect::<Vec<_>>())?;
        json.field("heaps", self.plan.heaps.iter().map(|heap| heap.bytes).collect::<Vec<_>>())?;
        json.lines("blocks", self.instance_ids().filter(|&id| self.extent(id).is_some()), |id, row| {
            self.block_data(id, row)
        })
    }

    fn pass_data(self, pass: PassId, row: &mut Object<'_, impl Write>) -> io::Result<()> {
        row.field("name", self.declared.pass_name(pass))?;
        row.optional("queue", self.place(pass).map(|place| self.wave(place.wave).queue))?;
        let resources = |writes| {
            self.declared
                .uses(pass)
                .filter(|used| used.access.writes() == writes)
                .map(|used| used.resource.0)
                .collect::<Vec<_>>()
        };
        row.field("reads", resources(false))?;
        row.field("writes", resources(true))
    }

    fn block_data(self, instance: InstanceId, row: &mut Object<'_, impl Write>) -> io::Result<()> {
        let ((heap, offset), (_, end)) = self.extent(instance).unwrap_or_default();
        let waves = || self.live_uses(instance).iter().map(|used| self.wave(self.live(used.0).wave));
        row.field("resource", self.resource_of(instance).0)?;
        row.field("heap", heap)?;
        row.field("offset", offset)?;
        row.field("bytes", end - offset)?;
        row.field("start", rounded(waves().map(|wave| wave.start_us).reduce(f32::min).unwrap_or(0.0)))?;
        row.field("end", rounded(waves().map(|wave| wave.end_us).fold(0.0, f32::max)))
    }
}
