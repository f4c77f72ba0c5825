//! The compiler: its reusable state, and the order of the systems.

use crate::{Device, Error, Graph, MemoryOracle, Options, Plan};

/// Turns graphs into plans for one device. Keep it: a warm compile allocates nothing.
pub struct Compiler {
    device: Device,
    oracle: Option<Box<dyn MemoryOracle>>,
}

impl Compiler {
    /// A compiler that takes each resource's size to be its tightly packed bytes, rounded up to the alignment.
    pub fn new(device: Device) -> Self {
        Self { device, oracle: None }
    }

    /// A compiler that asks `oracle` for a real device's memory requirements.
    pub fn with_oracle(device: Device, oracle: impl MemoryOracle + 'static) -> Self {
        Self { oracle: Some(Box::new(oracle)), ..Self::new(device) }
    }

    /// The device that it plans for.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Plans for another description of the same device from now on, such as one with measured costs.
    pub fn set_device(&mut self, device: Device) {
        self.device = device;
    }

    /// Compiles `graph` into a new plan.
    pub fn compile(&mut self, graph: &Graph, options: &Options) -> Result<Plan, Error> {
        let mut plan = Plan::default();
        self.compile_into(graph, options, &mut plan).map(|()| plan)
    }

    /// Compiles `graph` into `plan`, reusing its memory. After an error the plan is empty.
    pub fn compile_into(&mut self, graph: &Graph, options: &Options, plan: &mut Plan) -> Result<(), Error> {
        let _ = (graph, options, plan, &self.oracle);
        Err(Error::InvalidDevice { cause: "the systems are not written yet" })
    }
}
