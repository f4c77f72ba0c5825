//! Choosing a material's pipeline while a pass is recorded, with no wait for a compiler.
//!
//! The driver's pipeline depends on the render pass, and on which bindings are its inputs. So a pipeline is chosen and
//! bound first, and only then is it known whether it has been made.

use super::builder::Job;
use super::{Key, Variants};
use crate::error::ensure;
use crate::pipeline::Site;
use crate::{Encoder, Result};

impl Variants {
    /// Chooses a material's pipeline for the draws that follow, or else its fallback's while it is built. `bind` binds
    /// all sets of the chosen pipeline, and is called again for the fallback.
    ///
    /// Only the fallback is ever waited for, at its first draw in a kind of render pass that was not
    /// [prepared](Self::prepare).
    pub fn choose<'p, 'r>(
        &self,
        pass: &'p mut Encoder<'r>,
        key: Key,
        mut bind: impl FnMut(&mut Encoder<'r>),
    ) -> &'p mut Encoder<'r> {
        pass.attempt(|pass| {
            ensure!(key.owner == self.id, "it chooses a material by the key of another catalogue");
            let own = self.try_on(pass, key.row, &mut bind)?;
            if let Some((_, true)) = own {
                return Ok(());
            }
            let fallback = self.library.lock().entries[key.row].fallback;
            let fallback = self.try_on(pass, fallback, &mut bind)?;
            // Until the material has a pipeline, the fallback's site is the best guess at its own.
            if let Some((site, _)) = own.or(fallback) {
                self.ask(key.row, site);
            }
            Ok(())
        })
    }

    /// Has the driver make the pipelines of all materials of a shader for this kind of render pass, in the background.
    /// Call it in a frame of a loading screen, with `bind` as for [`choose`](Self::choose), and then [`wait`](Self::wait).
    pub fn prepare<'r>(&self, pass: &mut Encoder<'r>, shader: &str, mut bind: impl FnMut(&mut Encoder<'r>)) {
        pass.attempt(|pass| {
            let rows = self.library.lock().rows_of(shader);
            ensure!(!rows.is_empty(), "it prepares shader `{shader}`, which the catalogue lacks");
            for row in rows {
                if let Some((site, false)) = self.try_on(pass, row, &mut bind)? {
                    self.ask(row, site);
                }
            }
            Ok(())
        });
    }

    /// Chooses and binds a row's pipeline, if it has one. Returns its site, and whether it has been made for that.
    ///
    /// A new version that the pass cannot bind, such as one that reads another texture, gives way to the one before.
    fn try_on<'r>(
        &self,
        pass: &mut Encoder<'r>,
        row: usize,
        bind: &mut impl FnMut(&mut Encoder<'r>),
    ) -> Result<Option<(Site, bool)>> {
        ensure!(std::ptr::eq(pass.run.pipelines, &*self.pipelines), "it uses the variants of another renderer");
        loop {
            let (pipeline, is_on_trial) = {
                let entry = &self.library.lock().entries[row];
                (entry.pipeline.clone(), entry.earlier.is_some())
            };
            let Some(pipeline) = pipeline else { return Ok(None) };
            bind(pass.pipeline(&pipeline));
            let site = pass.end_pass().and_then(|()| pass.site());
            if is_on_trial {
                self.library.lock().judge(row, &pipeline, site.as_ref().err());
                if site.is_err() {
                    continue;
                }
            }
            let site = site?;
            let made = pass.recorder.pipelines.find_made(&self.pipelines, &pipeline, &site.target, &site.inputs);
            return Ok(Some((site, made.is_some())));
        }
    }

    /// Has a row built and made for a site, unless that has been asked for.
    fn ask(&self, row: usize, site: Site) {
        let mut library = self.library.lock();
        let miss = library.want(row).then_some(Job::Miss(row));
        let asked = &mut library.entries[row].asked;
        let make = (!asked.contains(&site)).then(|| {
            asked.push(site.clone());
            Job::Make(row, site)
        });
        // The builder wants the lock as soon as it wakes.
        drop(library);
        self.builder.send(miss.into_iter().chain(make));
    }
}
