//! Learning difficult ground by driving over it.

use farfield_files::codec;
use farfield_proto::lesson::Result as LessonResult;
use farfield_proto::{
    ClassifyRequest, CostGrid, CostGridSpec, DeleteModelsRequest, Learning, ListModelsRequest, Method,
    ModelFilter, ModelInfo,
};
use farfield_sim::{Material, Rig, Thing, World};
use farfield_tests::Server;
use farfield_tests::rover::{Rover, costs};
use tonic::Code;

use crate::assert_refused;

/// The median and the most that a rectangle costs.
pub fn span(grid: &Option<CostGrid>, [from_m, to_m]: [f32; 2], [right_m, left_m]: [f32; 2]) -> (i8, i8) {
    let steps =
        |from_m: f32, to_m: f32| (0..=((to_m - from_m) * 4.0) as i32).map(move |n| from_m + 0.25 * n as f32);
    let map = costs(grid);
    let places = steps(from_m, to_m).flat_map(|x_m| steps(right_m, left_m).map(move |y_m| [x_m, y_m]));
    let mut costs = Vec::from_iter(places.map(|place_m| map.at(place_m)));
    costs.sort_unstable();
    (costs[costs.len() / 2], costs[costs.len() - 1])
}

pub async fn difficulty_models(server: &Server) -> Vec<ModelInfo> {
    let filter = Some(ModelFilter { method: Some(Method::Difficulty.into()), ..Default::default() });
    server.client().all_models(ListModelsRequest { filter, ..Default::default() }).await.unwrap()
}

/// Mud from 7 m to 13 m.
fn one_patch() -> World {
    World::open(1).with_mud([10.0, 0.0], [3.0, 4.0])
}

/// What a new robot's map makes of the middle of a patch, from 4 m before it.
async fn cost_of_mud(server: &Server, name: &str) -> (i8, i8) {
    let reply = Rover::new(&server.client(), name).look(&one_patch(), 3.0, None).await;
    span(&reply.map, [8.0, 10.0], [-1.5, 1.5])
}

#[tokio::test]
async fn mud_costs_more_near_and_far_in_another_field_after_a_crash() {
    let mut server = Server::start();
    assert_eq!(cost_of_mud(&server, "before").await, (0, 0));
    Rover::new(&server.client(), "scout").steer(&one_patch(), 0, 15).await;
    let models = difficulty_models(&server).await;
    assert!(
        (2..8).contains(&models.len()) && models.iter().all(|model| model.robot == "scout"),
        "{models:?}"
    );
    let listed = server.cli(&["models", "list", "--method", "difficulty"]).unwrap();
    assert!(listed.contains("felt 0.75") && listed.contains("felt 0.0"), "{listed}");
    server.restart();

    let field = World::open(2).with_mud([6.0, 2.5], [2.0, 2.0]).with_mud([17.0, -3.0], [4.0, 3.5]);
    for (name, roll_deg) in [("upright", 0.0), ("upside-down", 180.0)] {
        let mut rover = Rover::new(&server.client(), name);
        rover.rig = Rig { roll_deg, ..Rig::new(480, 270) };
        rover.request.cost_grid = Some(CostGridSpec::default());
        (rover.request.return_difficulty, rover.request.return_overlay) = (true, true);
        let reply = rover.look(&field, 0.0, None).await;
        for grid in [&reply.map, &reply.cost_grid] {
            for (median, most) in [span(grid, [5.5, 7.0], [1.5, 3.0]), span(grid, [15.5, 18.0], [-4.0, -2.0])]
            {
                assert!(median > 55 && most < 99, "{name}: {median} to {most}");
            }
            assert!(span(grid, [4.5, 9.0], [-2.0, -0.5]).1 < 10, "{name}");
        }

        let (levels, materials) = (reply.difficulty.unwrap().data, field.shoot_left(&rover.rig).materials);
        let overlay = codec::decode_colour(&reply.overlay.unwrap().data).unwrap();
        let share = |material: Material, holds: &dyn Fn(usize) -> bool| {
            let pixels = Vec::from_iter((0..levels.len()).filter(|&n| materials.pixels()[n] == material));
            pixels.iter().filter(|&&n| holds(n)).count() as f32 / pixels.len() as f32
        };
        let is_shown = |n: usize| levels[n] > 100 && overlay.pixels()[n][2] > overlay.pixels()[n][1];
        assert!(share(Material::Mud, &is_shown) > 0.8 && share(Material::Grass, &|n| levels[n] > 100) < 0.02);
    }
}

#[tokio::test]
async fn easy_driving_brings_the_cost_down_and_deleting_a_robots_models_undoes_its_teaching() {
    let server = Server::start();
    let delete = async |robot: &str| {
        let filter = Some(ModelFilter { robot: Some(robot.into()), ..Default::default() });
        server.client().delete_models(DeleteModelsRequest { filter, ..Default::default() }).await.unwrap();
    };
    Rover::new(&server.client(), "wet").steer(&one_patch(), 0, 15).await;
    let mut parked = Rover::new(&server.client(), "parked");
    assert!(span(&parked.look(&one_patch(), 3.0, None).await.map, [8.0, 10.0], [-1.5, 1.5]).0 > 55);

    let mut dry = Rover::new(&server.client(), "dry");
    for x_m in 0..=15 {
        dry.look(&one_patch(), x_m as f32, Some(0.05)).await;
    }
    assert!(cost_of_mud(&server, "second").await.1 < 10);
    for _ in 0..3 {
        parked.look(&one_patch(), 3.0, None).await;
    }
    assert!(span(&parked.look(&one_patch(), 3.0, None).await.map, [8.0, 10.0], [-1.5, 1.5]).1 < 15);

    delete("dry").await;
    assert!(cost_of_mud(&server, "third").await.0 > 55);
    delete("wet").await;
    assert_eq!(cost_of_mud(&server, "fourth").await, (0, 0));
}

#[tokio::test]
async fn the_first_patch_costs_more_even_where_it_had_left_the_view() {
    let server = Server::start();
    let map = Rover::new(&server.client(), "scout").steer(&one_patch(), 0, 10).await.map;
    assert!(span(&map, [8.0, 10.0], [1.0, 2.0]).0 > 55 && span(&map, [3.0, 6.0], [-1.0, 1.0]).1 < 15);
}

#[tokio::test]
async fn a_robot_with_no_range_teaches_by_its_mounting() {
    let server = Server::start();
    let mut rover = Rover::new(&server.client(), "one-eyed");
    rover.has_range = false;
    rover.steer(&one_patch(), 0, 15).await;
    let map = Rover::new(&server.client(), "next").look(&one_patch(), 0.0, None).await.map;
    assert!(span(&map, [8.0, 9.0], [-1.5, 1.5]).0 > 55 && span(&map, [3.5, 6.0], [-1.5, 1.5]).1 < 15);
}

#[tokio::test]
async fn shade_that_was_crossed_freely_stays_cheap() {
    let server = Server::start();
    // The sun is behind and to the left, so this wall shades the way from about 22 m to 36 m.
    let world = one_patch().with(Thing::block(Material::Stone, 20.0, 2.5, [14.0, 0.5, 6.0]));
    Rover::new(&server.client(), "scout").steer(&world, 0, 32).await;
    let reply = Rover::new(&server.client(), "next").look(&world, 20.0, None).await;
    assert!(span(&reply.map, [24.0, 28.0], [-1.0, 1.0]).1 < 15);
    assert!(cost_of_mud(&server, "last").await.0 > 55);
}

#[tokio::test]
async fn a_robot_that_sticks_at_the_edge_learns_the_mud_alone_and_adds_a_few_models() {
    let (server, world) = (Server::start(), one_patch());
    let (mut rover, mut random) = (Rover::new(&server.client(), "stuck"), fastrand::Rng::with_seed(1));
    rover.steer(&world, 0, 6).await;
    let rig = Rig { x_m: 7.1, ..rover.rig };
    let mut shot = world.shoot_left(&rig);
    shot.camera.mounting = Some(rig.mounting());
    let mut learned = 0;
    for _ in 0..200 {
        let pose = world.pose(&Rig { x_m: rig.x_m + 0.2 * random.f32(), ..rig });
        let reply = rover.send(&shot, pose.into(), Some(0.7 + 0.3 * random.f32())).await;
        learned += usize::from(!reply.difficulty_lesson.unwrap().model_id.is_empty());
    }
    assert!((1..=3).contains(&learned), "{learned}");
    let reply = Rover::new(&server.client(), "next").look(&world, 0.0, None).await;
    assert!(
        span(&reply.map, [8.0, 9.0], [-1.5, 1.5]).0 > 55 && span(&reply.map, [3.5, 6.0], [-1.5, 1.5]).1 < 15
    );
}

#[tokio::test]
async fn a_robot_that_may_not_learn_teaches_nothing_but_its_own_map_has_what_it_felt() {
    let server = Server::start();
    let mut rover = Rover::new(&server.client(), "guest");
    rover.request.set_learning(Learning::Never);
    let reply = rover.steer(&one_patch(), 0, 12).await;
    assert_eq!(reply.difficulty_lesson.unwrap().result(), LessonResult::NotAsked);
    assert!(difficulty_models(&server).await.is_empty());
    assert!(span(&reply.map, [9.0, 11.0], [0.0, 0.0]).0 > 55);

    let request = ClassifyRequest { method: Method::Difficulty.into(), ..Default::default() };
    assert_refused(
        server.client().classify(request).await,
        Code::InvalidArgument,
        &["method", "frame.difficulty"],
    );
}

#[tokio::test]
async fn a_drives_folder_teaches_by_its_difficulty_file() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    let world = World::open(1).with_mud([12.0, 0.0], [5.0, 4.0]);
    crate::driving::write_drive(folder.path(), |_| world.clone());
    let felt =
        |frame: usize| format!("{frame}.5,{}\n", world.underfoot([2.0 * frame as f32, 0.0]).difficulty());
    crate::cli::write(folder.path(), "difficulty.csv", String::from_iter((0..12).map(felt)));
    let [drive, out] = ["", "out"].map(|name| folder.path().join(name).display().to_string());
    server.cli(&["classify", &drive, "--robot", "logged", "--difficulty", "--out", &out]).unwrap();

    assert!(
        server.cli(&["models", "list", "--method", "difficulty"]).unwrap().contains("difficulty  (colour)")
    );
    assert!(cost_of_mud(&server, "next").await.0 > 55);
    let picture = farfield_files::read_colour(&folder.path().join("out/06.difficulty.png")).unwrap();
    assert!(picture.at(120, 150)[0] > 150);
}
