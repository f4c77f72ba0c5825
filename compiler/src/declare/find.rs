//! Finding what was declared by its name, for tools that add to another's frame. Each search is linear.

use crate::{Graph, Handle, Image, Pass};
use std::marker::PhantomData;

impl Graph {
    /// The first image with this name.
    pub fn find_image(&self, name: &str) -> Option<Image> {
        let declared = self.declared();
        let is_it = |&id: &_| declared.resource(id).desc.image().is_some() && declared.resource_name(id) == name;
        declared.resource_ids().find(is_it).map(|id| Handle { id, stamp: self.stamp, kind: PhantomData })
    }

    /// The first pass with this name.
    pub fn find_pass(&self, name: &str) -> Option<Pass> {
        let declared = self.declared();
        declared.pass_ids().find(|&id| declared.pass_name(id) == name).map(|id| Pass { id, stamp: self.stamp })
    }
}
