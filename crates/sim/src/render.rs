//! Casts rays a tile at a time, so that each meets only the few things near its tile.

use farfield_raster::{Raster, Rgb};

use crate::{Hit, Material, Ray, Rig, Thing, Vector, World, paint};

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
pub fn render(world: &World, rig: &Rig, right_m: f32) -> Raster<'static, Pixel> {
    let World { light, relief, noise, .. } = world;
    let (eye, sun) = (rig.eye(relief.height_m(rig.x_m), right_m), light.sun());
    let things: Vec<Thing> =
        world.things.iter().map(|thing| thing.raised(relief.height_m(thing.centre.x))).collect();
    let mut random = fastrand::Rng::with_seed(world.seed ^ u64::from((rig.x_m + right_m).to_bits()));
    let sky = Pixel { colour: [0; 3], depth_m: 0.0, material: Material::Sky };
    let mut image = Raster::filled(rig.width, rig.height, sky);

    let corners =
        (0..rig.height).step_by(TILE).flat_map(|y| (0..rig.width).step_by(TILE).map(move |x| (x, y)));
    for (left, top) in corners {
        let in_view =
            along(&things, &eye.ray(left + TILE / 2, top + TILE / 2), 0.0, TILE as f32 / rig.focal_px);
        let columns = left..rig.width.min(left + TILE);
        let hits: Vec<(usize, Ray, Option<Hit>)> = (top..rig.height.min(top + TILE))
            .flat_map(|y| columns.clone().map(move |x| (x, y)))
            .map(|(x, y)| {
                let ray = eye.ray(x, y);
                let hits = in_view.iter().filter_map(|thing| thing.hit(&ray, noise)).chain(relief.hit(&ray));
                (y * rig.width + x, ray, hits.min_by(|a, b| a.distance_m.total_cmp(&b.distance_m)))
            })
            .collect();

        let points = hits.iter().filter_map(|(_, ray, hit)| Some(ray.at(hit.as_ref()?.distance_m)));
        let shading = points.clone().next().map_or(Vec::new(), |origin| {
            let spread_m = points.map(|point| (point - origin).norm()).fold(0.0, f32::max);
            along(&things, &Ray { origin, direction: sun }, spread_m, 0.0)
        });
        for (index, ray, hit) in hits {
            let pixel = &mut image.pixels_mut()[index];
            let colour = match hit {
                None => paint::sky(&ray, noise),
                Some(hit) => {
                    (pixel.depth_m, pixel.material) = (eye.depth_m(&ray, hit.distance_m), hit.material);
                    let to_sun = Ray { origin: ray.at(hit.distance_m) + hit.normal * 0.05, direction: sun };
                    let shaded = shading.iter().any(|thing| thing.hit(&to_sun, noise).is_some());
                    let sunshine = if shaded { 0.0 } else { hit.normal.dot(&sun).max(0.0) };
                    paint::surface(&ray, &hit, sunshine, rig.focal_px.recip(), noise)
                }
            };
            let levels: Vector = light.expose(colour).add_scalar(NOISE_LEVELS * (2.0 * random.f32() - 1.0));
            pixel.colour = levels.map(|level| level as u8).into();
        }
    }
    image
}

/// The things that may touch a cone about `axis`, `radius_m` wide at its start.
fn along<'a>(things: &'a [Thing], axis: &Ray, radius_m: f32, growth: f32) -> Vec<&'a Thing> {
    let touches = |thing: &&Thing| {
        let distance_m = (thing.centre - axis.origin).dot(&axis.direction).max(0.0);
        (thing.centre - axis.at(distance_m)).norm_squared()
            < (thing.radius_m() + radius_m + growth * distance_m).powi(2)
    };
    things.iter().filter(touches).collect()
}
