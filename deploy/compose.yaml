# Two nodes that share their memories through NATS. Each needs a certificate and a token first:
#
#   docker compose run --rm node-a secure --robot rover-1
#   docker compose run --rm node-b secure --robot rover-2
#   docker compose up --detach --wait
name: farfield

x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

# No depends_on: a node works without NATS, and joins it when it appears.
x-node: &node
  <<: *locked-down
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    FARFIELD__FLEET__URLS: nats://nats:4222
  networks: [default, fleet]

services:
  # Whoever reaches NATS can teach and delete, so only the nodes can.
  nats:
    <<: *locked-down
    image: nats:2.11-alpine
    command: [--jetstream, --store_dir, /data]
    networks: [fleet]
    volumes: ["nats:/data"]

  node-a:
    <<: *node
    ports: ["${FARFIELD_PUBLISH_ON:-127.0.0.1}:50051:50051"]
    volumes: ["node-a:/data"]

  node-b:
    <<: *node
    ports: ["${FARFIELD_PUBLISH_ON:-127.0.0.1}:50052:50051"]
    volumes: ["node-b:/data"]

networks:
  fleet:
    internal: true

volumes:
  nats:
  node-a:
  node-b:
