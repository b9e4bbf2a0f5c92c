<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS shares 512 kB of memory by default, which one 720p image overruns. Name this file in
     FASTRTPS_DEFAULT_PROFILES_FILE for the camera's driver. Each process that reads it takes 64 MB.
     If you rely on ROS_LOCALHOST_ONLY, give the UDP transport an interfaceWhiteList of 127.0.0.1. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>8388608</maxMessageSize>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
