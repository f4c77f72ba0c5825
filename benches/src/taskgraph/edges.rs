//! The fewest edges that order a list of nodes rightly, since vulkano-taskgraph takes its edges from the user.

use super::accesses::Touch;

/// Edges `(from, to)` between positions in `nodes`, which are in an order that they can run in.
pub(super) fn fewest(nodes: &[Vec<Touch>], instances: usize) -> Vec<(usize, usize)> {
    let mut edges = reduce(hazards(nodes, instances));
    connect(nodes.len(), &mut edges);
    edges
}

/// Each node's predecessors. The peer tracks whole resources, and a change of layout is a write.
fn hazards(nodes: &[Vec<Touch>], instances: usize) -> Vec<Vec<usize>> {
    #[derive(Clone, Default)]
    struct Past {
        writer: Option<usize>,
        readers: Vec<usize>,
        layout: Option<vulkano::image::ImageLayout>,
    }
    let mut pasts = vec![Past::default(); instances];
    let before = |(node, touches): (usize, &Vec<Touch>)| {
        let mut before = Vec::new();
        for touch in touches {
            let past = &mut pasts[touch.instance.index()];
            let moves = past.layout.replace(touch.layout()).is_some_and(|old| old != touch.layout());
            before.extend(past.writer);
            if touch.writes || moves && touch.is_image {
                before.append(&mut past.readers);
                past.writer = Some(node);
            } else {
                past.readers.push(node);
            }
        }
        before.retain(|&other| other != node);
        before
    };
    nodes.iter().enumerate().map(before).collect()
}

/// The transitive reduction.
fn reduce(mut predecessors: Vec<Vec<usize>>) -> Vec<(usize, usize)> {
    let mut reached_from = vec![usize::MAX; predecessors.len()];
    let (mut edges, mut stack) = (Vec::new(), Vec::new());
    for node in 0..predecessors.len() {
        let mut direct = std::mem::take(&mut predecessors[node]);
        direct.sort_unstable_by(|a, b| b.cmp(a));
        let earliest = direct.last().copied().unwrap_or(0);
        direct.retain(|&from| {
            let is_needed = reached_from[from] != node;
            stack.push(from);
            while let Some(other) = stack.pop() {
                if other >= earliest && std::mem::replace(&mut reached_from[other], node) != node {
                    stack.extend(&predecessors[other]);
                }
            }
            is_needed
        });
        edges.extend(direct.iter().rev().map(|&from| (from, node)));
        predecessors[node] = direct;
    }
    edges
}

/// Joins separate parts by their first nodes, since the peer refuses a graph that is not connected.
fn connect(nodes: usize, edges: &mut Vec<(usize, usize)>) {
    fn first_of(parents: &mut [usize], mut node: usize) -> usize {
        while parents[node] != node {
            parents[node] = parents[parents[node]];
            node = parents[node];
        }
        node
    }
    let mut parents: Vec<usize> = (0..nodes).collect();
    for &(from, to) in edges.iter() {
        let (a, b) = (first_of(&mut parents, from), first_of(&mut parents, to));
        parents[a.max(b)] = a.min(b);
    }
    edges.extend((1..nodes).filter(|&node| parents[node] == node).map(|node| (0, node)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn implied_edges_are_dropped_and_parts_are_joined() {
        let mut edges = reduce(vec![vec![], vec![0], vec![0, 1, 1], vec![0], vec![0, 2, 3], vec![], vec![5]]);
        connect(7, &mut edges);
        assert_eq!(edges, [(0, 1), (1, 2), (0, 3), (2, 4), (3, 4), (5, 6), (0, 5)]);
    }
}
