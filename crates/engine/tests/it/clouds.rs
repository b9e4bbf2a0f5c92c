use farfield_engine::map::{Map, MapSpec, Visit};
use farfield_engine::{Engine, GridSpec, Settings};
use farfield_geometry::{Distortion, DistortionModel, Footprint, PointCloud, Pose, Range, Sensors};
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence, GROUND, OBSTACLE, UNKNOWN};
use farfield_sim::{Lens, Lidar, Material, Relief, Scan, Shot, Thing, World};

use crate::grid::cells;
use crate::{near_field, observe, rig};

pub fn cloud(scan: &Scan) -> PointCloud<'static> {
    let data = scan.points.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
    PointCloud { data, point_stride: 12, camera_from_cloud: scan.camera_from_cloud.into() }
}

fn sensors(shot: &Shot, cloud: PointCloud<'static>) -> Sensors<'static> {
    let camera = farfield_geometry::Camera { mounting: Some(rig().mounting()), ..shot.camera };
    Sensors { range: Some(Range::Points(cloud)), camera: Some(camera), ..Sensors::default() }
}

/// The shares of the pixels labelled ground, and of those labelled obstacle, that are the other.
fn wrong_shares(shot: &Shot, sensors: &Sensors) -> [f32; 2] {
    let (labels, truth) = (near_field(shot, sensors).labels.unwrap(), shot.truth());
    [GROUND, OBSTACLE].map(|class| {
        let labelled = labels.pixels().iter().zip(truth.pixels()).filter(|(label, _)| **label == class);
        let is_wrong: Vec<bool> = labelled.map(|(_, &truth)| truth != class && truth != UNKNOWN).collect();
        assert!(is_wrong.len() > 50, "{class}: {}", is_wrong.len());
        is_wrong.iter().filter(|&&is_wrong| is_wrong).count() as f32 / is_wrong.len() as f32
    })
}

#[test]
fn a_scan_frees_the_ground_between_its_rings_all_the_way_round_and_marks_only_obstacles() {
    for lines in [16, 32, 128] {
        let bales = [(7.0, 1.0), (-6.0, -4.0)];
        let world = World::open(1).on(Relief::rolling(lines as u64, 8.0, 60.0));
        let world = bales.iter().fold(world, |world, &(x_m, y_m)| world.with(Thing::bale(x_m, y_m)));
        let (shot, lidar) =
            (world.shoot_left(&rig()), Lidar { body_m: Some(Lidar::BODY_M), ..Lidar::new(lines) });
        let footprint = Some(Footprint { length_m: 1.8, width_m: 1.2 });
        let sensors = Sensors { footprint, ..sensors(&shot, cloud(&world.scan(&rig(), &lidar))) };
        let around =
            GridSpec { length_m: 20.0, width_m: 20.0, origin_m: [Some(-10.0); 2], ..GridSpec::default() };
        let image = Appearance::Colour(shot.left.borrowed());
        let grid = observe(&image, &sensors, Cpu::best())
            .evidence(&Confidence::unknown((320, 240)))
            .cost_grid(&around);

        let near_bale = |[x, y]: [f32; 2]| bales.iter().position(|(x_m, y_m)| (x - x_m).hypot(y - y_m) < 1.5);
        let marked: Vec<_> = cells(&grid, |cost| cost == 100).into_iter().map(near_bale).collect();
        assert!(!marked.contains(&None) && marked.contains(&Some(0)) && marked.contains(&Some(1)), "{lines}");
        let in_ring = |[x, y]: &[f32; 2]| (5.5..7.5).contains(&x.hypot(*y));
        let [free, all] = [cells(&grid, |cost| (0..50).contains(&cost)), cells(&grid, |_| true)]
            .map(|cells| cells.into_iter().filter(in_ring).count());
        assert!(10 * free > 7 * all, "{lines}: {free} of {all}");
    }
}

#[test]
fn a_point_that_the_camera_cannot_see_teaches_no_colour() {
    // From up there and to the side, the LiDAR sees much ground behind the block.
    let world = World::open(2).with(Thing::block(Material::Stone, 4.0, 0.0, [0.4, 1.2, 1.3]));
    let mut lidar = Lidar { elevation_deg: [-40.0, 5.0], ..Lidar::new(64) };
    (lidar.mounting.height_m, lidar.mounting.left_m) = (2.2, 0.8);
    let shot = world.shoot_left(&rig());
    let wrong = wrong_shares(&shot, &sensors(&shot, cloud(&world.scan(&rig(), &lidar))));
    assert!(wrong[0] < 0.01 && wrong[1] < 0.06, "{wrong:?}");
}

#[test]
fn points_find_their_pixels_through_each_kind_of_lens() {
    let world = World::open(3).with(Thing::block(Material::Stone, 6.0, 2.9, [0.3, 0.5, 1.5]));
    let scan = world.scan(&rig(), &Lidar::new(64));
    let (barrel, rational, fisheye) = (
        [-0.35, 0.12, 0.002, -0.001, 0.0],
        [0.3, 0.05, 0.0, 0.0, 0.0, 0.65, 0.1, 0.0],
        [-0.05, 0.01, 0.0, 0.0],
    );
    for (lens, model, coefficients) in [
        (Lens::PlumbBob(barrel), DistortionModel::PlumbBob, &barrel[..]),
        (Lens::Rational(rational), DistortionModel::Rational, &rational),
        (Lens::Equidistant(fisheye), DistortionModel::Equidistant, &fisheye),
    ] {
        let mut shot = world.shoot_through(&rig(), &lens);
        let as_pinhole = wrong_shares(&shot, &sensors(&shot, cloud(&scan)));
        let coefficients: Vec<f32> = coefficients.iter().map(|&value| value as f32).collect();
        shot.camera.distortion = Distortion::new(model, &coefficients).unwrap();
        let wrong = wrong_shares(&shot, &sensors(&shot, cloud(&scan)));
        assert!(
            wrong[0] < 0.01 && wrong[1] < 0.06 && as_pinhole[1] > 0.25,
            "{model:?}: {wrong:?} {as_pinhole:?}"
        );
    }
}

#[test]
fn a_bad_cloud_is_refused_or_teaches_nothing_and_the_cause_is_named() {
    let (world, engine) = (World::meadow(4), Engine::new(Settings::default()).unwrap());
    let (shot, scan) = (world.shoot_left(&rig()), world.scan(&rig(), &Lidar::new(32)));
    let changed = |change: &dyn Fn([f32; 3]) -> [f32; 3]| {
        cloud(&Scan { points: scan.points.iter().map(|&point| change(point)).collect(), ..scan.clone() })
    };
    let mut wider = cloud(&scan);
    wider.data = wider.data[..wider.data.len() / 48 * 48].to_vec().into();
    let behind =
        Scan { points: scan.points.iter().copied().filter(|[x, ..]| *x < 0.0).collect(), ..scan.clone() };
    let good = cloud(&scan);
    for (cloud, cause) in [
        (PointCloud { point_stride: 16, ..wider }, "point_stride"),
        (PointCloud { point_stride: 8, ..good.clone() }, "point_stride"),
        (changed(&|_| [f32::NAN; 3]), "NaN"),
        (changed(&|point| point.map(|value| 1000.0 * value)), "millimetres"),
        (
            PointCloud { camera_from_cloud: Pose { qw: 2.0, ..good.camera_from_cloud }, ..good.clone() },
            "unit quaternion",
        ),
        (cloud(&behind), "camera's view"),
        (PointCloud { data: vec![0; 12 * (PointCloud::MAX_POINTS + 1)].into(), ..good.clone() }, "at most"),
    ] {
        let said = match engine.check(Appearance::Colour(shot.left.borrowed()), sensors(&shot, cloud)) {
            Ok(frame) => engine.observe(&frame, Cpu::best()).unteachable.map(|why| why.0).unwrap_or_default(),
            Err(error) => error.to_string(),
        };
        assert!(said.contains(cause), "{cause}: {said}");
    }
}

#[test]
fn the_ground_between_rings_clears_no_mark_and_a_wall_has_no_holes_in_fine_cells() {
    let (bar, wall) = (
        Thing::block(Material::Bark, 6.0, 0.0, [0.1, 3.0, 0.5]),
        Thing::block(Material::Stone, -8.0, 0.0, [0.3, 8.0, 2.0]),
    );
    let (mut shot, mut map) = (World::open(1).with(bar).shoot_left(&rig()), Map::default());
    shot.camera.mounting = Some(rig().mounting());
    // Its rings fall at 4.9, 7.2 and 12.8 m, and one meets the wall.
    let scan =
        World::open(1).with(wall).scan(&rig(), &Lidar { elevation_deg: [-26.0, -8.0], ..Lidar::new(4) });
    let (image, pose) = (Appearance::Colour(shot.left.borrowed()), Pose { qw: 1.0, ..Pose::default() });
    for (stamp_ns, sensors) in
        (1..).zip([shot.depth_sensors(), sensors(&shot, cloud(&scan)), sensors(&shot, cloud(&scan))])
    {
        let observation = observe(&image, &sensors, Cpu::best());
        let confidence = Confidence::unknown((320, 240));
        let evidence = observation.evidence(&confidence);
        map.integrate(
            &Visit { camera: "", stamp_ns, pose, footprint: Footprint::default(), difficulty: None },
            &evidence,
        );
        assert_eq!(map.costs(&MapSpec::default()).unwrap().at(5.9, 0.1), Some(100));
    }

    let sensors = sensors(&shot, cloud(&World::open(1).with(wall).scan(&rig(), &Lidar::new(32))));
    let spec = GridSpec { resolution_m: 0.05, length_m: 10.0, width_m: 7.0, origin_m: [Some(-10.0), None] };
    let grid =
        observe(&image, &sensors, Cpu::best()).evidence(&Confidence::unknown((320, 240))).cost_grid(&spec);
    assert!(grid.cells.chunks_exact(grid.width).all(|row| row.contains(&100)));
}
