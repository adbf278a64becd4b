# delphi behind Caddy. Write SITE_HOST=delphi.example.org into a file named .env in this folder,
# with any DELPHI_ settings, and run "docker compose up --detach" here.
name: delphi

services:
  delphi:
    build:
      context: ../..
      dockerfile: config/deploy/Dockerfile
    restart: unless-stopped
    stop_grace_period: 1m # A mail that is being sent must be marked as sent.
    env_file: .env
    environment:
      DELPHI_BASE_URL: https://${SITE_HOST:?write the host name into .env}
      DELPHI_TRUSTED_PROXIES: "1"
    volumes:
      - data:/data
      - backups:/backups

  caddy:
    image: caddy:2
    restart: unless-stopped
    environment:
      SITE_HOST: ${SITE_HOST}
      SITE_UPSTREAM: delphi:8000
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

volumes:
  data:
  backups:
  certificates:
