package targets

import (
	"math"

	"github.com/boostvi/boostvi/vi"
)

// PlanarArm is the robot of Arenz et al. (2023), with ten unit links and four goals.
// Its joint angles are N(0, 1) for the first and N(0, 0.2) for the rest, and the
// likelihood is the largest of four normal densities of sd 0.01 for its tip, at (±7, 0)
// and (0, ±7). The mass lies on thin, curved sheets, and -log Z is about 10.6.
func PlanarArm() vi.Target {
	const links, goal, noise = 10, 7, 0.01
	return vi.Func(links, func(grad, z []float64) (logp float64) {
		var sin, cos [links]float64
		var heading, x, y float64
		for j, angle := range z {
			sd := 0.2
			if j == 0 {
				sd = 1
			}
			if logp -= angle*angle/(2*sd*sd) + math.Log(sd) + logRoot2Pi; grad != nil {
				grad[j] = -angle / (sd * sd)
			}
			heading += angle
			sin[j], cos[j] = math.Sincos(heading)
			x, y = x+cos[j], y+sin[j]
		}
		if math.Abs(x) > math.Abs(y) {
			x -= math.Copysign(goal, x)
		} else {
			y -= math.Copysign(goal, y)
		}
		torque := 0.0
		for j := len(grad) - 1; j >= 0; j-- {
			torque += (x*sin[j] - y*cos[j]) / (noise * noise)
			grad[j] += torque
		}
		return logp - (x*x+y*y)/(2*noise*noise) - 2*(math.Log(noise)+logRoot2Pi)
	})
}
