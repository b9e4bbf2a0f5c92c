//! Finds the models that others make redundant, without comparing every pair.

use std::collections::HashMap;

use crate::{Memory, ModelId, Space, StoredModel};

/// Until a space has kept this many models, none is kept without being compared with them all.
const EXHAUSTIVE_UP_TO: usize = 4096;
/// A model's lookalike is missed only if every tree parts the two. Time grows with this.
const TREES: usize = 12;
/// Enough for a fair median, and about as many comparisons as the way down to the leaf takes.
const LEAF_MODELS: usize = 32;
/// Twice the depth of a tree of a million models. Only models that no split can part reach it.
const MAX_DEPTH: usize = 32;

impl Memory {
    /// Each model in turn, with a kept one that [covers](crate::Model::covers) it, if it is redundant.
    ///
    /// A model gives way only to one of a lower id, so nodes that prune at the same time, with the
    /// radio down, cannot delete two lookalikes in each other's favour. The search depends only on the
    /// models kept, so pruning again finds nothing.
    pub fn redundancies(&self) -> impl Iterator<Item = (ModelId, Option<ModelId>)> {
        let mut spaces = HashMap::<&Space, Kept>::new();
        self.models()
            .map(move |model| (model.id, spaces.entry(&model.space).or_default().cover_or_keep(model)))
    }
}

/// The models kept in one space, in a random projection forest (Dasgupta and Freund, 2008).
/// Ids are hashes, so models arrive in a random order, which keeps the trees balanced.
#[derive(Default)]
struct Kept<'a> {
    first: Vec<&'a StoredModel>,
    trees: [Tree<'a>; TREES],
}

enum Tree<'a> {
    Leaf(Vec<&'a StoredModel>),
    Split(Box<Split<'a>>),
}

/// Cuts across the line between two models.
struct Split<'a> {
    poles: [&'a StoredModel; 2],
    median: f32,
    sides: [Tree<'a>; 2],
}

impl<'a> Kept<'a> {
    fn cover_or_keep(&mut self, model: &'a StoredModel) -> Option<ModelId> {
        let cover_among =
            |kept: &[&StoredModel]| kept.iter().find(|kept| kept.covers(model)).map(|kept| kept.id);
        let mut leaves = Vec::with_capacity(TREES);
        for tree in &mut self.trees {
            let (leaf, depth) = tree.leaf_of(model, 0);
            if let Tree::Leaf(neighbours) = leaf
                && let Some(cover) = cover_among(neighbours)
            {
                return Some(cover);
            }
            leaves.push((leaf, depth));
        }
        if self.first.len() < EXHAUSTIVE_UP_TO {
            if let Some(cover) = cover_among(&self.first) {
                return Some(cover);
            }
            self.first.push(model);
        }
        for (tree, (leaf, depth)) in leaves.into_iter().enumerate() {
            leaf.push(model, tree, depth);
        }
        None
    }
}

impl Default for Tree<'_> {
    fn default() -> Self {
        Self::Leaf(Vec::new())
    }
}

impl<'a> Tree<'a> {
    /// With its depth.
    fn leaf_of(&mut self, model: &StoredModel, depth: usize) -> (&mut Self, usize) {
        let Self::Split(split) = self else { return (self, depth) };
        let side = usize::from(projection(model, split.poles) > split.median);
        split.sides[side].leaf_of(model, depth + 1)
    }

    /// Adds to a leaf of the tree with this number, and splits it if it is full.
    fn push(&mut self, model: &'a StoredModel, tree: usize, depth: usize) {
        let Self::Leaf(models) = self else { return };
        if models.len() < LEAF_MODELS {
            models.push(model);
        }
        if models.len() == LEAF_MODELS && depth < MAX_DEPTH {
            // Each tree takes its own poles, or the trees would all be the same.
            let poles = [models[2 * tree], models[2 * tree + 1]];
            let mut places: Vec<f32> = models.iter().map(|model| projection(model, poles)).collect();
            let median = *places.select_nth_unstable_by(LEAF_MODELS / 2 - 1, f32::total_cmp).1;
            let (above, below) = models.iter().partition(|model| projection(model, poles) > median);
            *self = Self::Split(Box::new(Split { poles, median, sides: [below, above].map(Self::Leaf) }));
        }
    }
}

/// A difference of squared distances is, but for scale, the place along the line between the poles.
fn projection(model: &StoredModel, [from, to]: [&StoredModel; 2]) -> f32 {
    from.squared_distance(model) - to.squared_distance(model)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::{MethodName, Model};

    thread_local!(static COMPARISONS: Cell<usize> = const { Cell::new(0) });

    #[derive(serde::Serialize, serde::Deserialize)]
    struct Point([f32; 12]);

    impl Model for Point {
        fn check(&self, _: &Space) -> Result<(), String> {
            Ok(())
        }

        fn covers(&self, other: &Self) -> bool {
            self.squared_distance(other) < 0.01
        }

        fn squared_distance(&self, other: &Self) -> f32 {
            COMPARISONS.set(COMPARISONS.get() + 1);
            self.0.iter().zip(other.0).map(|(a, b)| (a - b).powi(2)).sum()
        }
    }

    /// Scenes that are far apart, each with copies that cover one another.
    fn memory(scenes: usize, copies: usize) -> Memory {
        let space = Space { method: MethodName::Paper, features: None, depth: 12, settings: String::new() };
        let (mut rng, mut memory) = (fastrand::Rng::with_seed(1), Memory::default());
        for _ in 0..scenes {
            let scene = [(); 12].map(|()| rng.f32());
            for _ in 0..copies {
                memory.insert(
                    StoredModel::encode(space.clone(), Point(scene.map(|x| x + 0.025 * rng.f32()))).0,
                );
            }
        }
        memory
    }

    #[test]
    fn one_model_of_each_scene_is_kept_and_it_has_the_lowest_id() {
        let mut memory = memory(3 * EXHAUSTIVE_UP_TO, 4);
        let pairs: Vec<_> = memory.redundancies().filter_map(|(id, cover)| Some((id, cover?))).collect();
        memory.delete(pairs.iter().map(|&(id, _)| id));
        assert_eq!(memory.len(), 3 * EXHAUSTIVE_UP_TO);
        assert!(pairs.iter().all(|&(id, cover)| cover < id && memory.get(cover).is_some()));
        assert!(memory.redundancies().all(|(_, cover)| cover.is_none()));
    }

    #[test]
    fn comparisons_grow_about_as_the_number_of_distinct_models() {
        let mut totals = vec![];
        for _ in memory(40_000, 1).redundancies() {
            totals.push(COMPARISONS.get());
        }
        let (early, late) = (totals[9_999] - totals[4_999], totals[39_999] - totals[34_999]);
        assert!(2 * late < 3 * early, "{early} comparisons for 5,000 models, and later {late}");
    }
}
