# Build from the top of the checkout: docker build -f config/deploy/Dockerfile .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fontconfig fonts-noto-core fonts-noto-cjk \
    && rm -r /var/lib/apt/lists/* \
    && useradd --system --create-home delphi \
    && install -d -m 700 -o delphi /data /backups

COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt '/source[server]'

USER delphi
ENV DELPHI_DATA_DIR=/data PYTHONUNBUFFERED=1
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
CMD ["delphi", "serve", "--host", "0.0.0.0", "--port", "8000"]
