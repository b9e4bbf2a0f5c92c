//! With no near field to score on, the voters are the models of places that looked like this one.

use fearless_simd::dispatch;

use super::frame::Frame;
use super::gaussian::DiagonalGaussian;
use super::lanes::{exp, update};
use super::model::Model;
use crate::Voter;
use crate::block::KeyPlane;
use crate::selection::Scorer;

pub struct LikePlaces<'a> {
    frame: &'a Frame<'a>,
    foreground: DiagonalGaussian,
}

impl<'a> LikePlaces<'a> {
    pub fn of(frame: &'a Frame) -> Self {
        Self { frame, foreground: frame.foreground() }
    }
}

impl Scorer for LikePlaces<'_> {
    type Model = Model;

    fn score(&self, models: &[&Model]) -> Option<Vec<f32>> {
        let (near, mut scores) = (&self.frame.near, vec![0.0; models.len()]);
        dispatch!(near.cpu.level, _ => for (score, model) in scores.iter_mut().zip(models) {
            *score = exp(-near.params.place_sharpness * self.foreground.distance(model.foreground()));
        });
        Some(scores)
    }

    fn score_keys(&self, keys: &[KeyPlane]) -> Option<KeyPlane> {
        let (near, [.., known]) = (&self.frame.near, Model::gaussians(keys)?);
        let mut scores = [0.0; _];
        dispatch!(near.cpu.level, _ => {
            update(&mut scores, &self.foreground.distances(known), |_, apart| exp(-near.params.place_sharpness * apart));
        });
        Some(scores)
    }

    fn is_explained_by(&self, _: &[Voter<Model>]) -> bool {
        false
    }
}
