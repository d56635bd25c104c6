FROM node:20-bookworm AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:20-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/signalbox.cjs /usr/local/bin/signalbox && install -d -o node -g node /data
USER node
ENV SIGNALBOX_HOME=/data
VOLUME /data
EXPOSE 7411
HEALTHCHECK CMD ["signalbox", "status"]
ENTRYPOINT ["signalbox"]
CMD ["up", "--listen", "0.0.0.0", "--port", "7411"]
