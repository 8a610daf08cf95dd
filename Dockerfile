FROM node:22.22.0-alpine AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY tsconfig.json LICENSE ./
COPY scripts/build.mjs scripts/bundle.mjs scripts/
COPY src src
COPY runbooks runbooks
RUN npm run build && npm ci --omit=dev --ignore-scripts --no-audit --no-fund
# The image runs as any user, whatever the umask of the checkout was.
RUN mkdir image && mv package.json LICENSE node_modules dist runbooks image && chmod -R a+rX image

FROM node:22.22.0-alpine
COPY --from=build /app/image /app
# A new volume takes this mode, so that whichever user Compose picks can keep its state there.
RUN mkdir -p /home/agent /state && chmod 1777 /state && ln -s /app/dist/cli/main.js /usr/local/bin/agent-state-metrics
ENV HOME=/home/agent NODE_ENV=production
USER 1000:1000
EXPOSE 9464
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:9464/-/healthy').then((answer) => process.exit(answer.ok ? 0 : 1))"]
ENTRYPOINT ["agent-state-metrics"]
CMD ["serve", "--listen", "0.0.0.0:9464", "--state-dir", "/state/collector"]
