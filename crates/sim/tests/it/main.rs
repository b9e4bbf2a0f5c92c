mod course;
mod sensors;
