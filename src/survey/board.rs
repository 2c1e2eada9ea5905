//! How far each node has come, and which are ready to be judged.

use crate::graph::Graph;
use crate::graph::node::NodeId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Unwanted,
    /// Not judged yet: it waits for its deps, or is next in line.
    Pending,
    /// Judged, and in need of work that has not begun.
    Stale,
    /// A recipe, a restore or a probe is under way for it.
    Busy,
    Fresh,
    Built,
    Restored,
    Failed,
    /// Something that it depends on has failed.
    Blocked,
}

impl Phase {
    /// Whether its outputs are there for others to read.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Fresh | Self::Built | Self::Restored)
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    phase: Phase,
    /// How many of its deps are not done.
    left: u32,
    /// One more than the index of its first link, or 0.
    readers: u32,
}

#[derive(Default)]
pub struct Board {
    slots: Vec<Slot>,
    /// The lists of each node's readers: a reader, and the next link as in `Slot`.
    links: Vec<(NodeId, u32)>,
    ready: Vec<NodeId>,
}

impl Board {
    pub fn phase(&self, node: NodeId) -> Phase {
        self.slots.get(node.index()).map_or(Phase::Unwanted, |slot| slot.phase)
    }

    /// Every node in a phase.
    pub fn all(&self, is_it: impl Fn(Phase) -> bool) -> impl Iterator<Item = NodeId> {
        (0..)
            .zip(&self.slots)
            .filter(move |(_, slot)| is_it(slot.phase))
            .map(|(index, _)| NodeId(index))
    }

    /// The nodes that depend on a node.
    pub fn readers(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let link = |at: u32| self.links.get((at as usize).checked_sub(1)?);
        std::iter::successors(link(self.slots[node.index()].readers), move |(_, next)| link(*next))
            .map(|(reader, _)| *reader)
    }

    /// Lets a node wait for its deps, which are on the board already or come later in a cycle.
    pub fn add(&mut self, graph: &Graph, node: NodeId) {
        let blocked = self.link(graph, node);
        self.set(node, if blocked { Phase::Blocked } else { Phase::Pending });
    }

    /// Adds a node that is known to be fresh, after its deps and before its readers.
    pub fn add_fresh(&mut self, graph: &Graph, node: NodeId) {
        self.link(graph, node);
        self.slots[node.index()].phase = Phase::Fresh;
    }

    /// True if one of the deps has failed.
    fn link(&mut self, graph: &Graph, node: NodeId) -> bool {
        self.slots.resize(graph.size(), Slot::default());
        let (mut left, mut blocked) = (0, false);
        for dep in graph.deps(node) {
            let slot = &mut self.slots[dep.index()];
            self.links.push((node, slot.readers));
            slot.readers = self.links.len() as u32;
            left += u32::from(!slot.phase.is_done());
            blocked |= matches!(slot.phase, Phase::Failed | Phase::Blocked);
        }
        self.slots[node.index()].left += left;
        blocked
    }

    /// Counts the deps of the pending nodes again, after edges have been dropped.
    pub fn rebuild(&mut self, graph: &Graph) {
        let phases: Vec<_> =
            self.slots.iter().map(|slot| Slot { phase: slot.phase, ..Slot::default() }).collect();
        (self.slots, self.links) = (phases, Vec::new());
        for node in self.all(|phase| phase == Phase::Pending).collect::<Vec<_>>() {
            self.add(graph, node);
        }
    }

    /// The one way in which a node changes its phase; its readers follow. A done node that
    /// becomes pending takes back all that was judged by it and has not started.
    pub fn set(&mut self, node: NodeId, phase: Phase) {
        let mut changes = smallvec::SmallVec::<[_; 4]>::from_elem((node, phase), 1);
        while let Some((node, new)) = changes.pop() {
            let slot = &mut self.slots[node.index()];
            let old = std::mem::replace(&mut slot.phase, new);
            if new == Phase::Pending && slot.left == 0 {
                self.ready.push(node);
            }
            let fails = matches!(new, Phase::Failed | Phase::Blocked) && old != new;
            let mut link = if old.is_done() != new.is_done() || fails { slot.readers } else { 0 };
            while let Some(&(reader, next)) = self.links.get((link as usize).wrapping_sub(1)) {
                let slot = &mut self.slots[reader.index()];
                slot.left = slot.left + u32::from(old.is_done()) - u32::from(new.is_done());
                match slot.phase {
                    Phase::Pending | Phase::Stale if fails => {
                        changes.push((reader, Phase::Blocked));
                    }
                    Phase::Pending if slot.left == 0 => self.ready.push(reader),
                    phase if old.is_done() && (phase.is_done() || phase == Phase::Stale) => {
                        changes.push((reader, Phase::Pending));
                    }
                    _ => {}
                }
                link = next;
            }
        }
    }

    /// Takes the nodes that can be judged now, in the order in which they were found.
    pub fn take_ready(&mut self) -> Vec<NodeId> {
        let mut ready = std::mem::take(&mut self.ready);
        ready.retain(|node| {
            self.slots[node.index()].phase == Phase::Pending && self.slots[node.index()].left == 0
        });
        ready.sort_unstable();
        ready.dedup();
        ready
    }
}
