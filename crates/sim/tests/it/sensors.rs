use farfield_geometry::Mounting;
use farfield_sim::{Lens, Lidar, Material, Relief, Rig, Thing, World};
use nalgebra::{Point3, Vector3};

fn hills(seed: u64) -> World {
    World::open(seed).on(Relief::rolling(seed, 15.0, 40.0))
}

/// Off the robot's origin, and with no angle at zero.
fn askew(yaw_deg: f32) -> Rig {
    let placed = Rig { x_m: 13.0, y_m: -7.0, heading_deg: 140.0, ..Rig::new(80, 60) };
    Rig { yaw_deg, roll_deg: 4.0, forward_m: -0.4, left_m: 0.3, ..placed }
}

fn above_ground_m(world: &World, point: Point3<f64>) -> f32 {
    point.z as f32 - world.relief.height_m(point.x as f32, point.y as f32)
}

#[test]
fn slopes_reach_the_chosen_steepness_and_never_pass_it() {
    for seed in 0..5 {
        let relief = hills(seed).relief;
        let slopes = (0..40_000).map(|index| {
            let (x_m, y_m) = (2.0 * (index % 200) as f32, 2.0 * (index / 200) as f32);
            let rise = |by_x, by_y| relief.height_m(x_m + by_x, y_m + by_y) - relief.height_m(x_m, y_m);
            (rise(0.1, 0.0).hypot(rise(0.0, 0.1)) / 0.1).atan().to_degrees()
        });
        let steepest_deg = slopes.fold(0.0, f32::max);
        assert!((13.5..15.1).contains(&steepest_deg), "{seed}: {steepest_deg}");
    }
}

#[test]
fn a_robot_stands_flat_on_a_hill_and_keeps_its_heading() {
    let (world, rig) = (hills(1), askew(0.0));
    let pose = world.pose(&rig);
    for [x, y] in [[0.0, 0.0], [0.3, 0.0], [0.0, 0.3]] {
        assert!(above_ground_m(&world, pose * Point3::new(x, y, 0.0)).abs() < 0.003);
    }
    assert!((pose * Vector3::z()).z < 0.999, "the ground is level here");
    let forward = pose * Vector3::x();
    assert!((forward.y.atan2(forward.x).to_degrees() - 140.0).abs() < 1e-3);
}

#[test]
fn depth_through_the_pose_and_mounting_is_the_first_ground_on_each_ray() {
    for (seed, yaw_deg) in [(1, 0.0), (2, 90.0), (3, 180.0), (4, -60.0)] {
        let (world, rig) = (hills(seed), askew(yaw_deg));
        let (shot, world_from_camera) = (world.shoot_left(&rig), world.pose(&rig) * rig.robot_from_camera());
        for (index, &depth_m) in shot.depth_m.pixels().iter().enumerate() {
            let ray = Vector3::new((index % 80) as f32 - 39.5, (index / 80) as f32 - 29.5, rig.focal_px)
                / rig.focal_px;
            let gap_m = |depth_m: f32| {
                above_ground_m(&world, world_from_camera * Point3::from((ray * depth_m).cast()))
            };
            let clear_m = if depth_m > 0.0 { depth_m } else { 500.0 };
            assert!((0..50).all(|part| gap_m(clear_m * part as f32 / 50.0) > -0.005), "{seed}: {index}");
            assert!(depth_m == 0.0 || gap_m(depth_m).abs() < 0.005, "{seed}: {index}");
        }
    }
}

#[test]
fn a_scan_lies_on_the_ground_all_round_in_the_cameras_frame() {
    let (world, rig) = (hills(5), askew(90.0));
    let mounting = Mounting { pitch_deg: 3.0, yaw_deg: 40.0, ..Lidar::new(16).mounting };
    let lidar = Lidar { mounting, noise_m: 0.0, max_range_m: 30.0, ..Lidar::new(16) };
    let scan = world.scan(&rig, &lidar);
    let world_from_cloud = world.pose(&rig) * rig.robot_from_camera() * scan.camera_from_cloud;
    assert!((8 * 1024..16 * 1024).contains(&scan.points.len()));
    for point in scan.points.iter().map(|&point| Point3::from(point).cast::<f64>()) {
        assert!(above_ground_m(&world, world_from_cloud * point).abs() < 0.005);
        assert!(point.coords.norm() < 30.001);
    }
    let behind = scan.points.iter().filter(|point| point[0] < 0.0).count();
    assert!(behind > scan.points.len() / 3);
}

#[test]
fn a_scan_has_its_noise_its_materials_and_the_robots_body() {
    let (world, rig) = (hills(6).with(Thing::bale(-6.0, 1.0)), Rig::new(8, 8));
    let lidar = Lidar { body_m: Some(Lidar::BODY_M), ..Lidar::new(32) };
    let [noisy, exact] = [lidar, Lidar { noise_m: 0.0, ..lidar }].map(|lidar| world.scan(&rig, &lidar));
    let errors = noisy
        .points
        .iter()
        .zip(&exact.points)
        .map(|(&a, &b)| (Point3::from(a) - Point3::from(b)).norm_squared());
    assert!(((errors.sum::<f32>() / exact.points.len() as f32).sqrt() - 0.02).abs() < 0.001);
    for (material, centre) in [(Material::Bale, [-6.0, 1.0]), (Material::Body, [0.0, 0.0])] {
        let points = exact.points.iter().zip(&exact.materials).filter(|&(_, &found)| found == material);
        let places: Vec<_> =
            points.map(|(&point, _)| exact.world_from_cloud * Point3::from(point).cast()).collect();
        assert!(places.len() > 100, "{material:?}");
        assert!(places.iter().all(|place| (place.x - centre[0]).hypot(place.y - centre[1]) < 1.3));
    }
}

/// The cases are from OpenCV's `undistortPoints`, with a focal length of 100 and a centre of (79.5, 59.5).
#[test]
fn lenses_bend_rays_as_opencv_does() {
    let cases = [
        (Lens::PlumbBob([-0.28, 0.09, 0.004, -0.003, 0.01]), [[-0.902552, 0.60896], [0.873634, -0.492361]]),
        (
            Lens::Rational([0.5, -0.1, 0.004, -0.003, 0.02, 0.8, -0.05, 0.01]),
            [[-0.949044, 0.640012], [0.896669, -0.5055]],
        ),
        (Lens::Equidistant([0.05, -0.02, 0.01, -0.003]), [[-0.988864, 0.670304], [0.877266, -0.491518]]),
    ];
    let rig = Rig { focal_px: 100.0, pitch_deg: 60.0, roll_deg: 20.0, ..Rig::new(160, 120) };
    let world_from_camera = rig.robot_from_camera();
    for (lens, rays) in cases {
        let shot = World::open(1).shoot_through(&rig, &lens);
        for ((column, row), [x, y]) in [(5, 110), (150, 20)].into_iter().zip(rays) {
            let depth_m = 1.5 / -(world_from_camera * Vector3::new(x, y, 1.0)).z;
            assert!((f64::from(shot.depth_m.at(column, row)) / depth_m - 1.0).abs() < 1e-4, "{lens:?}");
        }
    }
}

#[test]
fn a_lens_shows_nothing_past_its_fold() {
    let rig = Rig { focal_px: 50.0, pitch_deg: 90.0, ..Rig::new(160, 120) };
    let shot = World::open(1).shoot_through(&rig, &Lens::PlumbBob([-0.3, 0.0, 0.0, 0.0, 0.0]));
    // This lens reaches 0.703 focal lengths from the centre.
    let seen = shot.depth_m.row(60).iter().filter(|&&depth_m| depth_m > 0.0).count();
    assert_eq!(seen, 70);
}

#[test]
fn stereo_noise_is_in_disparity_and_stops_past_the_near_range() {
    let exact = World::open(1).shoot_left(&Rig::new(320, 180));
    let noisy = exact.clone().with_stereo_noise(0.1, 1);
    let pairs = exact.depth_m.pixels().iter().zip(noisy.depth_m.pixels());
    assert!(pairs.clone().all(|(&exact, &noisy)| noisy <= 12.0 && (exact > 0.0 || noisy == 0.0)));
    let product = exact.camera.focal_x_px * exact.camera.baseline_m;
    let near = pairs.filter(|&(&exact, _)| exact > 0.0 && exact < 10.0);
    let errors_px: Vec<f32> = near.map(|(exact, noisy)| product * (1.0 / noisy - 1.0 / exact)).collect();
    let variance = errors_px.iter().map(|error| error * error).sum::<f32>() / errors_px.len() as f32;
    assert!((variance.sqrt() - 0.1).abs() < 0.005);
}
