# docker build --target service -t bestfirst . && docker run --rm bestfirst secrets > .env
# docker compose up --build
name: bestfirst

x-ours: &ours
  image: bestfirst:0.1.0
  build: {context: ., target: service}
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 45s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 10s
    start_period: 5m

x-callee: &callee
  BESTFIRST_SERVICE_TOKEN_SHA256: ${BESTFIRST_SERVICE_TOKEN_SHA256:?run bestfirst secrets}

x-stores: &stores
  BESTFIRST_DATABASE_URL: ${BESTFIRST_DATABASE_URL:?run bestfirst secrets}
  BESTFIRST_REDIS_URL: ${BESTFIRST_REDIS_URL:?run bestfirst secrets}

x-caller: &caller
  networks: [default, lean, checks]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}
  environment:
    <<: *stores
    BESTFIRST_API_KEYS: ${BESTFIRST_API_KEYS:?run bestfirst secrets}
    BESTFIRST_SERVICE_TOKEN: ${BESTFIRST_SERVICE_TOKEN:?run bestfirst secrets}
    BESTFIRST_VERIFIER_SERVICE: http://verifier:8000
    BESTFIRST_CHECKER_SERVICE: http://checker:8000
    BESTFIRST_TACTIC_SERVICE: http://tactic:8000
    BESTFIRST_PLANNER_SERVICE: http://planner:8000

x-lean: &lean
  <<: *ours
  image: bestfirst-lean:0.1.0
  build: {context: ., target: lean}
  platform: linux/amd64
  pids_limit: 2048
  environment:
    <<: *callee
    BESTFIRST_SANDBOX: container

services:
  api:
    <<: [*caller, *ours]
    command: [serve, api]
    ports: ["127.0.0.1:8000:8000"]

  search:
    <<: [*caller, *ours]
    command: [serve, search]

  tactic:
    <<: *ours
    command: [serve, tactic]
    environment:
      <<: *callee
      BESTFIRST_DATABASE_URL: ${BESTFIRST_DATABASE_URL:?run bestfirst secrets}
      BESTFIRST_MODEL_URL: ${BESTFIRST_MODEL_URL:-}
      BESTFIRST_FOLLOW_RUN: ${BESTFIRST_FOLLOW_RUN:-}

  planner:
    <<: *ours
    command: [serve, planner]
    environment:
      <<: *callee
      BESTFIRST_PLANNER_URL: ${BESTFIRST_PLANNER_URL:-}
      BESTFIRST_PLANNER_MODEL: ${BESTFIRST_PLANNER_MODEL:-}
      BESTFIRST_PLANNER_API_KEY: ${BESTFIRST_PLANNER_API_KEY:-}

  verifier:
    <<: *lean
    command: [serve, verifier]
    networks: [lean]

  checker:
    <<: *lean
    command: [serve, checker]
    networks: [checks]

  # Its rollouts run on the `gpu` profile's vLLM, which loads its adapters.
  trainer:
    <<: [*caller, *ours]
    profiles: [training]
    image: bestfirst-trainer:0.1.0
    build: {context: ., target: trainer}
    command: [serve, trainer]
    volumes: ["training:/srv/data"]
    deploy: # not vLLM's GPU, whose memory vLLM takes nearly whole
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["${TRAINER_GPU:-1}"], capabilities: [gpu]}]

  postgres:
    image: postgres:18.0-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: bestfirst
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run bestfirst secrets}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, bestfirst]
      interval: 2s
      retries: 30

  redis:
    image: redis:8.2.1-bookworm
    restart: unless-stopped
    command: [--save, "", --requirepass, "${REDIS_PASSWORD:?run bestfirst secrets}"]

  # BESTFIRST_MODEL_URL=http://vllm:8000 docker compose --profile gpu up
  vllm:
    profiles: [gpu]
    image: vllm/vllm-openai:v0.35.0
    restart: unless-stopped
    command:
      - ByteDance-Seed/BFS-Prover-V2-7B
      - --port=8000
      - --enable-lora
      - --max-lora-rank=${MAX_LORA_RANK:-16}
    environment: {VLLM_NO_USAGE_STATS: "1", VLLM_ALLOW_RUNTIME_LORA_UPDATING: "1"}
    shm_size: 4g
    volumes: ["models:/root/.cache/huggingface", "training:/srv/data:ro"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["${VLLM_GPU:-0}"], capabilities: [gpu]}]

networks:
  # Submitted Lean reaches no store, and nothing outside.
  lean: {internal: true}
  checks: {internal: true}

volumes:
  postgres:
  models:
  training:
