//! Calls of the API with any arguments: mostly plausible ones, so that a graph gets far before its first mistake.

use arbitrary::Unstructured;
use framewright::prelude::*;
use framewright::random::Generator;
use framewright::scene::{Handles, Scene};
use framewright::{
    AccessSet, Aspects, Desc, Device, Goal, Graph, Options, Ownership, Part, Pass, PassId, PassKind, Resource,
    Selection, kind,
};

struct Caller<'u, 'd> {
    bytes: &'u mut Unstructured<'d>,
    /// The chance of each odd argument, in 256ths.
    oddness: u8,
    resources: Vec<(Resource, Desc)>,
    passes: Vec<Pass>,
}

/// A device and options, sometimes with senseless values.
pub fn setup(bytes: &mut Unstructured) -> (Device, Options) {
    let case = Generator { passes: 0, ..Generator::default() }.generate(bytes);
    let (mut device, mut options, mut caller) = (case.device, case.options, Caller::new(bytes));
    match caller.pick(&[0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7]) {
        1 => device.families = [(); 3].map(|()| caller.pick(&[None, Some(0), Some(u32::MAX)])),
        2 => {
            (device.barrier_us, device.handoff_us, device.launch_us) = (caller.float(), caller.float(), caller.float())
        }
        3 => (device.bytes_per_us, device.full_texels) = (caller.float(), caller.float()),
        4 => (device.alignment, device.buffer_image_granularity) = (caller.extreme(), caller.extreme()),
        5 => (device.max_heap_bytes, device.max_color_attachments) = (caller.extreme(), caller.extreme() as u32),
        6 => device.shader_stages = ShaderStages::from_bits_truncate(caller.byte()),
        7 => options.goal = Goal::Budget(caller.extreme()),
        _ => {}
    }
    (device, options)
}

/// Makes up to 60 calls on `graph`, sometimes after a valid graph, whose resources and passes they then use.
pub fn declare(graph: &mut Graph, bytes: &mut Unstructured) {
    let mut caller = Caller::new(bytes);
    caller.oddness = caller.pick(&[0, 2, 8, 40]);
    if caller.pick(&[false, true]) {
        let case = Generator { passes: 8, ..Generator::default() }.generate(caller.bytes);
        let mut handles = Handles::default();
        Scene::new(case.graph).expect("a valid graph is a scene").declare(graph, &mut handles);
        caller.resources =
            handles.resources.iter().map(|&one| (one, graph.declared().resource(one.id()).desc)).collect();
        caller.passes = handles.passes;
    }
    for _ in 0..caller.pick(&[2, 3, 6, 12, 60]) {
        match caller.byte() % 4 {
            _ if caller.is_odd() => caller.rare_call(graph),
            1..=3 if !caller.resources.is_empty() => caller.pass(graph),
            _ => caller.resource(graph),
        }
    }
}

impl<'u, 'd> Caller<'u, 'd> {
    fn new(bytes: &'u mut Unstructured<'d>) -> Self {
        Self { bytes, oddness: 0, resources: Vec::new(), passes: Vec::new() }
    }

    fn byte(&mut self) -> u8 {
        self.bytes.arbitrary().unwrap_or(0)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.bytes.choose_index(choices.len()).unwrap_or(0)]
    }

    fn sometimes<T>(&mut self, one_in: u8, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.byte() % one_in == 1).then(|| make(self))
    }

    fn is_odd(&mut self) -> bool {
        255 - self.byte() < self.oddness
    }

    fn float(&mut self) -> f32 {
        self.pick(&[1.0, 0.0, -1.0, 1e-30, 1e9, f32::MAX, f32::INFINITY, f32::NAN])
    }

    fn extreme(&mut self) -> u64 {
        let power = 1u64 << self.pick(&[0, 1, 5, 12, 16, 21, 31, 32, 38, 63]);
        self.pick(&[power, power - 1, power + 1, u64::MAX])
    }

    /// One of the `usual` numbers, or an extreme one.
    fn number(&mut self, usual: &[u64]) -> u64 {
        if self.is_odd() { self.extreme() } else { self.pick(usual) }
    }

    fn small(&mut self, usual: &[u64]) -> u32 {
        self.number(usual).min(u32::MAX.into()) as u32
    }

    fn format(&mut self) -> Format {
        let usual = [Format::R32_UINT, Format::R8G8B8A8_UNORM, Format::R8G8B8A8_UNORM, Format::D24_UNORM_S8_UINT];
        if self.is_odd() { self.pick(&Vec::from_iter(Format::all())) } else { self.pick(&usual) }
    }

    fn state(&mut self, desc: &Desc) -> State {
        let any = Vec::from_iter(State::all());
        let usual = [State::Undefined, Access::CopyDst.into(), self.access(desc, PassKind::Compute).into()];
        if self.is_odd() { self.pick(&any) } else { self.pick(&usual) }
    }

    fn access(&mut self, desc: &Desc, kind: PassKind) -> Access {
        use Access::*;
        let is_depth = desc.image().is_some_and(|image| image.format.aspects() != Aspects::COLOR);
        let usual: &[Access] = match (desc, kind) {
            _ if self.is_odd() => &Access::ALL,
            (Desc::AccelerationStructure(_), _) => &[AccelBuild, AccelRead],
            (_, PassKind::Transfer) => &[Clear, CopyDst, CopySrc],
            (Desc::Buffer(_), _) => &[StorageWrite, StorageReadWrite, StorageRead, Uniform, Indirect],
            (_, PassKind::Raster) if is_depth => &[Depth, Depth, DepthRead, Sampled, Input],
            (_, PassKind::Raster) => &[Color, Color, Color, Sampled, Input, StorageWrite],
            _ if is_depth => &[Sampled],
            _ => &[StorageWrite, StorageWrite, StorageReadWrite, StorageRead, Sampled],
        };
        self.pick(usual)
    }

    fn resource(&mut self, graph: &mut Graph) {
        let desc = match self.byte() % 8 {
            0..=4 => Desc::Image(ImageDesc {
                format: self.format(),
                size: [self.small(&[64]), self.small(&[64]), self.small(&[1])],
                volume: self.is_odd(),
                mips: self.small(&[1, 1, 1, 3]),
                layers: self.small(&[1, 1, 1, 2, 6]),
                samples: if self.is_odd() { self.small(&[4, 3, 0]) } else { 1 },
            }),
            5 | 6 => Desc::Buffer(self.number(&[1024, 1 << 25])),
            _ => Desc::AccelerationStructure(self.number(&[4096])),
        };
        let ownership = match self.byte() % 8 {
            0 | 1 => Ownership::Import(Import {
                to: self.sometimes(2, |caller| caller.state(&desc)),
                from_queue: self.pick(&[Queue::Graphics, Queue::Graphics, Queue::Compute, Queue::Transfer]),
                to_queue: self.pick(&[Queue::Graphics, Queue::Graphics, Queue::Compute, Queue::Transfer]),
                concurrent: self.pick(&[false, true]),
                from: self.state(&desc),
            }),
            2..=4 => self.pick(&[Ownership::Persistent, Ownership::History, Ownership::Export]),
            _ => Ownership::Transient,
        };
        let usage = if self.is_odd() { AccessSet::of(&[self.pick(&Access::ALL)]) } else { AccessSet::EMPTY };
        self.resources.push((graph.resource(format_args!("r{}", self.resources.len()), desc, ownership, usage), desc));
    }

    fn any_resource(&mut self) -> (Resource, Desc) {
        self.resources[self.bytes.choose_index(self.resources.len()).unwrap_or(0)]
    }

    fn part(&mut self, resource: Resource, desc: &Desc, access: Access) -> Part<kind::Any> {
        let mut selection = Selection::default();
        if let Some(image) = desc.image().filter(|_| !self.is_odd()) {
            selection.mips = (image.mips > 1 || self.is_odd()).then(|| [self.small(&[0, 1]), self.small(&[1, 1, 2])]);
            selection.layers = (image.layers > 1 || self.is_odd()).then(|| [self.small(&[0, 1]), self.small(&[1])]);
        } else if !matches!(desc, Desc::AccelerationStructure(_)) || self.is_odd() {
            selection.bytes = self.sometimes(2, |caller| [caller.number(&[0, 256, 512]), caller.number(&[256, 512])]);
        }
        if self.is_odd() {
            selection.aspect = self.sometimes(2, |caller| Aspects::from_bits_truncate(caller.byte()));
            selection.format = self.sometimes(3, Self::format);
            selection.cube = self.pick(&[false, false, true]);
        }
        let is_storage = matches!(access, Access::StorageRead | Access::StorageWrite | Access::StorageReadWrite);
        let may_pin = !self.passes.is_empty() && (!access.writes() || self.is_odd());
        let loads: &[Load] = match access {
            Access::Color | Access::Depth => &Load::ALL,
            _ if self.is_odd() => &Load::ALL,
            _ if access.writes() => &[Load::Keep, Load::Discard],
            _ => &[Load::Keep],
        };
        Part {
            selection,
            load: self.pick(loads),
            stages: ShaderStages::from_bits_truncate(if self.is_odd() { self.byte() } else { 0 }),
            previous: self.is_odd(),
            unordered: is_storage && self.pick(&[false, false, true]) || self.is_odd(),
            written_by: self
                .sometimes(5, |caller| caller.byte())
                .filter(|_| may_pin)
                .map(|row| self.passes[usize::from(row) % self.passes.len()]),
            ..resource.part()
        }
    }

    fn pass(&mut self, graph: &mut Graph) {
        let kind = self.pick(&PassKind::ALL);
        let mut pass = graph.pass(format_args!("p{}", self.passes.len()), kind);
        for _ in 0..self.pick(&[1, 2, 2, 3, 0, 12]) {
            let (resource, desc) = self.any_resource();
            let access = self.access(&desc, kind);
            let from = (access == Access::Resolve || self.is_odd()).then(|| self.any_resource().0.part());
            pass.add_use(access, self.part(resource, &desc, access), from);
        }
        self.passes.push(pass.handle());
        match self.byte() % 8 {
            1..=3 => _ = pass.side_effect(),
            4 => _ = pass.on_queue(self.pick(&Queue::ALL)),
            5 if self.is_odd() => _ = pass.cost_us(self.float()).share(self.float()),
            6 if self.is_odd() => _ = pass.view_mask(self.small(&[1, 2, 3, 5])),
            _ => {}
        }
    }

    fn rare_call(&mut self, graph: &mut Graph) {
        match self.byte() % 6 {
            0 => graph.clear(),
            1 => self.resource(&mut Graph::new()),
            2 => graph.cite_line(self.sometimes(2, |caller| caller.small(&[1]))),
            3 => graph.set_cost(PassId(self.small(&[0, 1, 2])), self.float(), self.sometimes(2, Self::float)),
            _ if self.resources.is_empty() => {}
            _ => graph.set_references(self.any_resource().0, [self.any_resource().0, self.any_resource().0]),
        }
    }
}
