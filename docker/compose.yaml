# One agent's browser behind a gateway. docs/reference/deployment.md says how to run it.
name: plainview

x-locked-down: &locked-down
  read_only: true
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/tmp:rw,noexec,nosuid,nodev,size=1g"]

services:
  gateway:
    <<: *locked-down
    image: plainview-gateway
    build: {context: .., dockerfile: docker/Dockerfile, target: gateway}
    command: [--policy, /etc/plainview/policy.toml]
    environment:
      PLAINVIEW_ADMIN_TOKEN: ${PLAINVIEW_ADMIN_TOKEN:?make one with openssl rand -hex 32}
    volumes:
      - state:/state
      - ./policy.toml:/etc/plainview/policy.toml:ro
    networks: [inside, outside]
    ports: ["127.0.0.1:8081:8081"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8082/readyz')"]
      interval: 5s

  task:
    <<: *locked-down
    image: plainview-gateway
    entrypoint: [python, /opt/plainview/create_task.py, "http://gateway:8081"]
    environment:
      PLAINVIEW_ADMIN_TOKEN: ${PLAINVIEW_ADMIN_TOKEN}
      TASK_ID: ${TASK_ID:-default}
      TASK_PASSWORD: ${TASK_PASSWORD:?make one with openssl rand -hex 16}
      AGENT_MODE: ${AGENT_MODE:-read_only}
      MAX_ACTIONS: ${MAX_ACTIONS:-50}
    networks: [outside]
    depends_on:
      gateway: {condition: service_healthy}

  browser:
    <<: *locked-down
    image: plainview-browser
    build: {context: .., dockerfile: docker/Dockerfile, target: browser}
    command: [--gateway, "http://gateway:8080", --gateway-ca, "http://gateway:8082/ca.pem"]
    environment:
      TASK_ID: ${TASK_ID:-default}
      TASK_PASSWORD: ${TASK_PASSWORD}
    security_opt: ["no-new-privileges:true", "seccomp:./chromium-seccomp.json"]
    shm_size: 512m
    networks: [inside]
    # Docker's resolver would otherwise pass names on to the host's, and a name carries data out.
    dns: [127.0.0.1]
    depends_on:
      task: {condition: service_completed_successfully}

networks:
  inside:
    internal: true
    # Gives the host no address on this network, so that its services are out of reach too.
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}
  outside: {}

volumes:
  state: {}
