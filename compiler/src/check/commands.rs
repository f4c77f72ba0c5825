//! Checks each wave on its own: which passes run and where, and that its waits and barriers are legal commands.

use super::accesses::{least_transfer_queue, usage_allows};
use super::finding::{Actor, Log, Rule, Site};
use super::stages;
use super::versions::Versions;
use crate::{Declared, Device, Layout, PassId, PassKind, Plan, Queue, Scope, Stages, Transition, Wave, WaveId};

/// The most able queue in the family of `queue`. What a queue can do depends on its family alone.
fn ablest(device: &Device, queue: Queue) -> Queue {
    Queue::ALL.into_iter().find(|&other| same_family(device, other, queue)).unwrap_or(queue)
}

pub(super) fn same_family(device: &Device, a: Queue, b: Queue) -> bool {
    device.families[a.index()] == device.families[b.index()]
}

pub(super) fn check(graph: &Declared, plan: &Plan, versions: &Versions, log: &mut Log) {
    for &pass in &plan.culled {
        log.require(!versions.live[pass.index()], Rule::Culling, Site::pass(pass), "it is live, but culled");
    }
    let allowed = Queue::ALL.map(|queue| stages::on_queue(&plan.device, ablest(&plan.device, queue)));
    for (id, wave) in (0..).map(WaveId).zip(&plan.waves) {
        for step in plan.steps_of(wave) {
            log.require(versions.live[step.pass.index()], Rule::Culling, Site::pass(step.pass), "it is dead, but runs");
            check_queue(graph, plan, step.pass, wave.queue, log);
        }
        check_waits(plan, id, wave, log);
        let site = Site::at(Actor::Sync(id));
        for barrier in [&wave.before, &wave.after] {
            let mut scopes = vec![(site, barrier.global.src), (site, barrier.global.dst)];
            for transition in plan.transitions_of(barrier) {
                let site = site.on(plan.instances[transition.instance.index()].resource);
                check_transition(plan, transition, wave.queue, site, log);
                scopes.extend([(site, transition.src), (site, transition.dst)]);
            }
            for (site, scope) in scopes.into_iter().filter(|(_, scope)| *scope != Scope::NONE) {
                if let Some(objection) = stages::objection(scope, allowed[wave.queue.index()], &plan.device) {
                    log.add(Rule::Mask, site, objection);
                }
            }
        }
    }
}

fn check_queue(graph: &Declared, plan: &Plan, pass: PassId, queue: Queue, log: &mut Log) {
    let (decl, device, site) = (graph.pass(pass), &plan.device, Site::pass(pass));
    let least = match decl.kind {
        PassKind::Raster => Queue::Graphics,
        PassKind::Compute | PassKind::RayTracing => Queue::Compute,
        PassKind::Transfer => graph
            .uses(pass)
            .map(|one| least_transfer_queue(one.access, &graph.resource(one.resource).desc, device))
            .fold(Queue::Transfer, Ord::min),
    };
    log.require(
        ablest(device, queue) <= least,
        Rule::Queue,
        site,
        format_args!("the {queue} queue cannot do its work"),
    );
    if !plan.options.async_queues {
        log.require(queue == Queue::Graphics, Rule::Options, site, "other queues than graphics are switched off");
    } else if let Some(pinned) = decl.queue.filter(|&pinned| device.has(pinned) && pinned <= least) {
        log.require(queue == pinned, Rule::Queue, site, format_args!("it is pinned to {pinned}, but runs on {queue}"));
    }
}

fn check_waits(plan: &Plan, id: WaveId, wave: &Wave, log: &mut Log) {
    for (queue, awaited) in Queue::ALL.into_iter().zip(wave.waits) {
        let Some(awaited) = awaited else { continue };
        let signal = plan.waves[..id.index()].get(awaited.index());
        let comes = signal.is_some_and(|signal| signal.signals && signal.queue == queue && queue != wave.queue);
        let detail = format_args!("wave {} is no earlier signal of another queue, {queue}", awaited.0);
        log.require(comes, Rule::Deadlock, Site::at(Actor::Sync(id)), detail);
    }
}

fn check_transition(plan: &Plan, transition: &Transition, queue: Queue, site: Site, log: &mut Log) {
    let (physical, device) = (plan.physical(transition.instance), &plan.device);
    let Transition { old, new, .. } = *transition;
    if physical.desc.image().is_some() {
        log.require(new != Layout::Undefined, Rule::Layout, site, "it moves an image to the undefined layout");
        for layout in [old, new] {
            log.require(
                usage_allows(physical, layout),
                Rule::Usage,
                site,
                format_args!("its usage forbids {layout:?}"),
            );
        }
    } else {
        log.require([old, new] == [Layout::Undefined; 2], Rule::Layout, site, "only images have layouts");
    }
    let Some((from, to)) = transition.transfer else { return };
    let mut require = |holds, detail| log.require(holds, Rule::Ownership, site, detail);
    require(!physical.sharing.is_concurrent(), "a concurrent resource has no owner to change");
    require(device.has(from) && device.has(to) && !same_family(device, from, to), "a transfer takes two families");
    require(queue == from || queue == to, "it is on neither the old nor the new owner's queue");
    require(!(transition.src | transition.dst).stages.contains(Stages::HOST), "a transfer may not name the host stage");
}
