FROM node:22-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && mkdir /package && npm pack --ignore-scripts --pack-destination /package
# The optional peers for `--nats` and `--temporal`, at the versions that the tests ran with.
RUN node scripts/cluster-peers.mjs > /package/peers.txt
WORKDIR /opt/skillcell
RUN npm init -y && xargs npm install /package/skillcell-*.tgz < /package/peers.txt

FROM node:22-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates git python3 python3-pip tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node /workspace /var/lib/skillcell /run/metrics
COPY --from=build /opt/skillcell /opt/skillcell
ENV PATH=/opt/skillcell/node_modules/.bin:$PATH SKILLCELL_HOME=/var/lib/skillcell
USER node
WORKDIR /workspace
VOLUME /var/lib/skillcell
EXPOSE 3000
ENTRYPOINT ["tini", "--", "skillcell"]
CMD ["serve", "--host", "0.0.0.0"]
