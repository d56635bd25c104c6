# A hub of two replicas on PostgreSQL, behind a load balancer. See docs/hub.md.
services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: signalbox
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password of letters and digits}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=signalbox]
      interval: 2s
      retries: 30
    restart: unless-stopped

  hub:
    build: .
    command: [up, --listen, 0.0.0.0, --port, "7411", --public-url, "${SIGNALBOX_PUBLIC_URL:-http://127.0.0.1:7411}"]
    environment:
      SIGNALBOX_DATABASE: postgres://signalbox:${POSTGRES_PASSWORD}@database/signalbox
    depends_on:
      database: { condition: service_healthy }
    deploy: { replicas: 2 }
    restart: unless-stopped

  balancer:
    image: caddy:2
    command: [caddy, reverse-proxy, --from, ":7411", --to, "hub:7411"]
    ports: ["127.0.0.1:7411:7411"]
    depends_on: [hub]
    restart: unless-stopped

volumes:
  database:
