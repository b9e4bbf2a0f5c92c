mod course;
mod nav2;
mod sensors;
