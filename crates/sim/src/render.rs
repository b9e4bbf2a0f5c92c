//! Renders one camera's picture, a tile at a time.

use farfield_raster::{Raster, Rgb};

use crate::stage::Stage;
use crate::{Lens, Material, Ray, Rig, Vector, World, paint};

const TILE: usize = 8;
/// The sensor's noise, in levels either way.
const NOISE_LEVELS: f32 = 1.5;

#[derive(Clone, Copy)]
pub struct Pixel {
    pub colour: Rgb,
    pub depth_m: f32,
    pub material: Material,
}

/// What is seen from `right_m` to the right of the rig's left camera.
pub fn render(world: &World, rig: &Rig, lens: Option<&Lens>, right_m: f32) -> Raster<'static, Pixel> {
    let World { light, relief, noise, .. } = world;
    let (stage, eye, sun) = (Stage::new(world), rig.eye(relief, right_m), light.sun());
    let mut random = fastrand::Rng::with_seed(world.seed ^ u64::from((rig.x_m + right_m).to_bits()));
    let mut pixels =
        vec![Pixel { colour: [0; 3], depth_m: 0.0, material: Material::Sky }; rig.width * rig.height];
    let (mut indices, mut rays) = (Vec::new(), Vec::new());

    let corners =
        (0..rig.height).step_by(TILE).flat_map(|y| (0..rig.width).step_by(TILE).map(move |x| (x, y)));
    for (left, top) in corners {
        indices.clear();
        rays.clear();
        for y in top..rig.height.min(top + TILE) {
            for x in left..rig.width.min(left + TILE) {
                if let Some(ray) = eye.ray(x, y, lens) {
                    indices.push(y * rig.width + x);
                    rays.push(ray);
                }
            }
        }
        let hits = stage.cast(&rays);
        let points = rays.iter().zip(&hits).filter_map(|(ray, hit)| Some(ray.at(hit.as_ref()?.distance_m)));
        let shading = stage.shading(points, sun);
        for ((&index, ray), hit) in indices.iter().zip(&rays).zip(hits) {
            let pixel = &mut pixels[index];
            let colour = match hit {
                None => paint::sky(ray, noise),
                Some(mut hit) => {
                    if hit.material == Material::Grass && world.is_muddy(ray.at(hit.distance_m).xy().into()) {
                        hit.material = Material::Mud;
                    }
                    (pixel.depth_m, pixel.material) = (eye.depth_m(ray, hit.distance_m), hit.material);
                    let to_sun = Ray { origin: ray.at(hit.distance_m) + hit.normal * 0.05, direction: sun };
                    let shaded = shading.iter().any(|placed| placed.hit(&to_sun, noise).is_some());
                    let sunshine = if shaded { 0.0 } else { hit.normal.dot(&sun).max(0.0) };
                    paint::surface(ray, &hit, sunshine, rig.focal_px.recip(), noise)
                }
            };
            let levels: Vector = light.expose(colour).add_scalar(NOISE_LEVELS * (2.0 * random.f32() - 1.0));
            pixel.colour = levels.map(|level| level as u8).into();
        }
    }
    Raster::new(rig.width, rig.height, pixels)
}
