# From the repository's root: docker build -f deploy/Dockerfile .
FROM node:24-bookworm AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm pack --pack-destination /

FROM node:24-bookworm
# Agents can use only the programs that are here, or that an environment's setup installs.
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap procps python3-venv tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /tenon-*.tgz /tmp/
RUN npm install --global /tmp/tenon-*.tgz && rm /tmp/tenon-*.tgz && install -d -o node -m 700 /data
USER node
ENV TENON_HOME=/data
ENTRYPOINT ["tini", "--", "tenon"]
CMD ["serve", "--host", "0.0.0.0"]
