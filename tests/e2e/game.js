// Art of Rally as the mod shows it: 60 updates a second from a car on a line of waypoints.

export const GENERATED = Array.from({ length: 101 }, (_, at) => [at * 18, 5, 120 * Math.sin(at / 12)]);

export class Game {
  /** The timed part begins and ends this many metres inside the waypoints. */
  static MARGIN = 60;

  constructor(socket, waypoints = GENERATED) {
    this.socket = socket;
    this.waypoints = waypoints;
    this.marks = [0];
    waypoints.slice(1).forEach(([x, , z], at) => this.marks.push(this.marks[at] + Math.hypot(x - waypoints[at][0], z - waypoints[at][2])));
    this.length = this.marks.at(-1);
    Object.assign(this, { time: 0, along: Game.MARGIN, speed: 30, isSilent: false });
  }

  load(level = 9) {
    this.socket.emit("loadLevel", level);
    this.socket.emit("waypointsGathered", this.waypoints);
    return this.countdown();
  }

  update(speed) {
    const at = Math.max(0, Math.min(this.marks.findLastIndex((mark) => mark <= this.along), this.marks.length - 2));
    const [from, to, step] = [this.waypoints[at], this.waypoints[at + 1], this.marks[at + 1] - this.marks[at]];
    const position = from.map((part, axis) => part + ((to[axis] - part) * (this.along - this.marks[at])) / step);
    const velocity = from.map((part, axis) => ((to[axis] - part) * speed) / step);
    const carData = {
      positionData: { position, rotation: [0, 90, "NaN"], velocity },
      inputData: { throttleInput: 0.75, steeringInput: -0.25, brakeInput: 0, handbrakeInput: 0, clutchInput: 0 },
      brakeData: { temperatureBack: 120, temperatureFront: 180 },
      drivetrain: {
        clutch: 1, rpm: 5200, torque: 210, gear: 4, wheelTireVelocity: speed, canStall: false, throttle: 0.75, shiftTriggered: false,
        canShiftAgain: true, currentPower: 150, currentGearRatio: 1.4, isChangingGear: false, velocity: speed, isStalling: false,
      },
      assistance: { absTriggered: 0, tcsTriggered: 1, espTriggered: 0 },
    };
    if (!this.isSilent) this.socket.emit("stageUpdate", { time: this.time, carData });
    return this;
  }

  repeat(count, step) {
    for (let done = 0; done < count; done++) step();
    return this;
  }

  countdown() {
    Object.assign(this, { time: 0, along: Game.MARGIN });
    return this.repeat(5, () => this.update(0));
  }

  /** Drives to a share of the waypoint line, or else to the finish. */
  drive(share = 1, speed = this.speed) {
    const goal = Math.min(share * this.length, this.length - Game.MARGIN);
    while (this.along < goal) {
      this.time += 1 / 60;
      this.along += speed / 60;
      this.update(speed);
    }
    return this;
  }

  unseen(share) {
    this.isSilent = true;
    this.drive(share).isSilent = false;
    return this;
  }

  pause() {
    return this.repeat(30, () => this.update(this.speed));
  }

  recover() {
    this.time += 5;
    this.along -= 12;
    return this;
  }

  /** The clock is frozen, and the car drives on. */
  rollOut() {
    return this.repeat(40, () => ((this.along += 0.3), this.update(18)));
  }

  finish(speed) {
    return this.drive(1, speed).rollOut();
  }
}
